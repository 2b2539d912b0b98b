package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.tls.TlsLink;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.security.Principal;
import java.security.cert.CertificateParsingException;
import org.jspecify.annotations.Nullable;

/** The name in a verified certificate. */
record PeerIdentity(String name) implements Principal {

    /** Null if the link has no TLS, or its peer no certificate. */
    static @Nullable PeerIdentity of(Link link) {
        if (!(link instanceof TlsLink tls) || tls.certificates().isEmpty()) {
            return null;
        }
        try {
            return new PeerIdentity(SslSettings.principalName(tls.certificates().get(0)));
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
