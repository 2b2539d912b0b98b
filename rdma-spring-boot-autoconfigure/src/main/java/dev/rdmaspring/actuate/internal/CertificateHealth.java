package dev.rdmaspring.actuate.internal;

import java.security.cert.X509Certificate;
import java.util.Map;

/** When an endpoint's own certificate expires. */
final class CertificateHealth {
    private CertificateHealth() {}

    /** Negative once it has expired, and NaN if the bundle has no key. */
    static double secondsLeft(SslBundleState bundle) {
        X509Certificate first = bundle.firstToExpire();
        return first == null
                ? Double.NaN
                : (first.getNotAfter().toInstant().toEpochMilli() - System.currentTimeMillis()) / 1000.0;
    }

    static Map<String, Object> details(SslBundleState bundle) {
        Map<String, Object> details = Details.map("bundle", bundle.name(), "reloadFailure", bundle.reloadFailure());
        X509Certificate first = bundle.firstToExpire();
        if (first != null) {
            boolean expired = bundle.hasExpired();
            details.put("subject", first.getSubjectX500Principal().getName());
            details.put("expires", first.getNotAfter().toInstant().toString());
            details.put("expired", expired);
            if (expired) {
                details.put(
                        "remedy",
                        "Peers refuse this certificate. Renew it, and restart unless the bundle has reload-on-update.");
            }
        }
        return details;
    }
}
