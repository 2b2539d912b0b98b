package dev.rdmaspring.cli;

import dev.rdmaspring.transport.RdmaDoctor.Finding;
import dev.rdmaspring.transport.RdmaDoctor.Level;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import java.security.GeneralSecurityException;
import java.security.cert.CertPathBuilder;
import java.security.cert.CertStore;
import java.security.cert.CertificateParsingException;
import java.security.cert.CollectionCertStoreParameters;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509CertSelector;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.stream.Collectors;

/** What {@code doctor} finds in the certificates that it is given. */
final class CertificateCheck {
    private static final Duration RENEWAL_NOTICE = Duration.ofDays(14);

    private CertificateCheck() {}

    static List<Finding> of(SslMaterial material, Instant now) {
        List<Finding> findings = new ArrayList<>();
        List<X509Certificate> authorities = material.authorities();
        Identity identity = material.identity();
        if (identity != null) {
            findings.add(ok("certificate", describe(identity.certificate())));
            identity.chain().forEach(certificate -> findings.add(validity(certificate, now)));
        }
        findings.add(ok(
                "authorities",
                authorities.isEmpty()
                        ? "the JDK's own, since there is no --ca"
                        : authorities.size() == 1 ? subject(authorities.get(0)) : authorities.size() + " in --ca"));
        if (identity != null && !authorities.isEmpty()) {
            findings.add(trust(identity, authorities, now));
        }
        return findings;
    }

    private static String describe(X509Certificate certificate) {
        return "%s, %s, issued by %s"
                .formatted(
                        subject(certificate),
                        names(certificate),
                        certificate.getIssuerX500Principal().getName());
    }

    private static String names(X509Certificate certificate) {
        try {
            Collection<List<?>> names = certificate.getSubjectAlternativeNames();
            return names == null
                    ? "with no alternative name"
                    : names.stream()
                            .map(name -> name.get(1))
                            .filter(String.class::isInstance)
                            .map(String.class::cast)
                            .collect(Collectors.joining(" and ", "for ", ""));
        } catch (CertificateParsingException e) {
            return "with alternative names that cannot be read";
        }
    }

    private static Finding validity(X509Certificate certificate, Instant now) {
        Instant start = certificate.getNotBefore().toInstant();
        Instant end = certificate.getNotAfter().toInstant();
        String subject = subject(certificate);
        if (now.isBefore(start)) {
            return outOfDate(
                    Level.PROBLEM,
                    "%s is not valid before %s.".formatted(subject, start),
                    "Check this host's clock, which says %s.".formatted(now.truncatedTo(ChronoUnit.SECONDS)));
        }
        if (now.isAfter(end)) {
            return outOfDate(Level.PROBLEM, "%s expired at %s.".formatted(subject, end), "Renew it.");
        }
        return now.plus(RENEWAL_NOTICE).isAfter(end)
                ? outOfDate(Level.WARNING, "%s expires at %s.".formatted(subject, end), "Renew it before then.")
                : ok("validity", "%s is valid until %s".formatted(subject, end));
    }

    /** Only a warning, because the peer may trust other authorities than this end does. */
    private static Finding trust(Identity identity, List<X509Certificate> authorities, Instant now) {
        X509Certificate own = identity.certificate();
        try {
            X509CertSelector target = new X509CertSelector();
            target.setCertificate(own);
            PKIXBuilderParameters parameters = new PKIXBuilderParameters(
                    authorities.stream()
                            .map(authority -> new TrustAnchor(authority, null))
                            .collect(Collectors.toSet()),
                    target);
            parameters.addCertStore(
                    CertStore.getInstance("Collection", new CollectionCertStoreParameters(identity.chain())));
            parameters.setRevocationEnabled(false);
            parameters.setDate(Date.from(nearestValidTime(own, now)));
            CertPathBuilder.getInstance("PKIX").build(parameters);
            return ok("trust", "--ca trusts this certificate");
        } catch (GeneralSecurityException e) {
            return fault(
                    "trust",
                    Level.WARNING,
                    Cause.CERTIFICATE_UNTRUSTED,
                    "--ca does not trust %s, which %s issued."
                            .formatted(
                                    subject(own), own.getIssuerX500Principal().getName()),
                    "A peer with the same --ca will refuse it. Add any intermediate certificate to --cert, or have the peer trust that issuer.");
        }
    }

    /** Expiry has a finding of its own, and should not also show as distrust. */
    private static Instant nearestValidTime(X509Certificate certificate, Instant now) {
        Instant start = certificate.getNotBefore().toInstant();
        Instant end = certificate.getNotAfter().toInstant();
        return now.isBefore(start) ? start : now.isAfter(end) ? end : now;
    }

    private static String subject(X509Certificate certificate) {
        String name = certificate.getSubjectX500Principal().getName();
        return name.isEmpty() ? "A certificate with no subject" : name;
    }

    private static Finding ok(String check, String detail) {
        return new Finding(check, Level.OK, detail, null);
    }

    private static Finding outOfDate(Level level, String detail, String remedy) {
        return fault("validity", level, Cause.CERTIFICATE_EXPIRED, detail, remedy);
    }

    private static Finding fault(String check, Level level, Cause cause, String detail, String remedy) {
        return new Finding(check, level, detail, new RdmaFailure(Stage.CONFIGURE, cause, detail, remedy));
    }
}
