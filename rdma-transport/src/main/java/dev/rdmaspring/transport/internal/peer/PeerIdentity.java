package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.tls.TlsLink;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.net.URI;
import java.security.Principal;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The name in a verified certificate. */
record PeerIdentity(String name) implements Principal {
    private static final Integer DNS_NAME = 2;
    private static final Integer URI = 6;

    /** Null if the link has no TLS, or its peer no certificate. */
    static @Nullable PeerIdentity of(Link link) {
        if (!(link instanceof TlsLink tls) || tls.certificates().isEmpty()) {
            return null;
        }
        X509Certificate own = tls.certificates().get(0);
        String subject = own.getSubjectX500Principal().getName();
        // A URI goes first, since the workloads of a SPIFFE authority may all have one subject.
        return new PeerIdentity(alternativeName(own, URI)
                .or(() -> Optional.of(subject).filter(text -> !text.isEmpty()))
                .or(() -> alternativeName(own, DNS_NAME))
                .orElseGet(() -> "SERIALNUMBER=%x,%s"
                        .formatted(
                                own.getSerialNumber(),
                                own.getIssuerX500Principal().getName())));
    }

    private static Optional<String> alternativeName(X509Certificate certificate, Integer type) {
        try {
            return Stream.ofNullable(certificate.getSubjectAlternativeNames())
                    .flatMap(Collection::stream)
                    .filter(entry -> type.equals(entry.get(0)))
                    .map(entry -> String.valueOf(entry.get(1)))
                    .findFirst();
        } catch (CertificateParsingException e) {
            throw new Violation("its certificate has a malformed name");
        }
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public String toString() {
        return Text.printable(name);
    }
}
