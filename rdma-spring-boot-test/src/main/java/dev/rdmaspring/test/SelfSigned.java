package dev.rdmaspring.test;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.HexFormat;
import javax.naming.ldap.Rdn;
import javax.security.auth.x500.X500Principal;

/** Writes a certificate in DER, as RFC 5280 lays it out. The JDK has no API for that. */
final class SelfSigned {
    private static final int BIT_STRING = 0x03;
    private static final int OCTET_STRING = 0x04;
    private static final int UTC_TIME = 0x17;
    private static final int GENERALIZED_TIME = 0x18;
    private static final int SEQUENCE = 0x30;
    private static final int DNS_NAME = 0x82;
    private static final int URI = 0x86;
    private static final int EXTENSIONS = 0xa3;

    private static final byte[] VERSION_3_AND_SERIAL_1 = HexFormat.of().parseHex("a003020102020101");
    private static final byte[] ECDSA_WITH_SHA256 = HexFormat.of().parseHex("300a06082a8648ce3d040302");
    private static final byte[] SUBJECT_ALT_NAME = HexFormat.of().parseHex("0603551d11");

    private SelfSigned() {}

    /** @param principal a URI, a subject, or else a common name */
    static X509Certificate certificate(KeyPair keys, String principal, String host) throws GeneralSecurityException {
        boolean isSubject = principal.matches("[\\w.]+ *=.*");
        boolean isUri = principal.contains("://") || principal.startsWith("urn:");
        byte[] subject = new X500Principal(isSubject ? principal : "CN=" + Rdn.escapeValue(principal)).getEncoded();
        byte[] names = der(SEQUENCE, text(DNS_NAME, host), isUri && !isSubject ? text(URI, principal) : new byte[0]);
        byte[] signed = der(
                SEQUENCE,
                VERSION_3_AND_SERIAL_1,
                ECDSA_WITH_SHA256,
                subject,
                der(SEQUENCE, text(UTC_TIME, "000101000000Z"), text(GENERALIZED_TIME, "99991231235959Z")),
                subject,
                keys.getPublic().getEncoded(),
                der(EXTENSIONS, der(SEQUENCE, der(SEQUENCE, SUBJECT_ALT_NAME, der(OCTET_STRING, names)))));
        Signature signer = Signature.getInstance("SHA256withECDSA");
        signer.initSign(keys.getPrivate());
        signer.update(signed);
        byte[] whole = der(SEQUENCE, signed, ECDSA_WITH_SHA256, der(BIT_STRING, new byte[1], signer.sign()));
        return (X509Certificate)
                CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(whole));
    }

    private static byte[] text(int tag, String text) {
        return der(tag, text.getBytes(US_ASCII));
    }

    private static byte[] der(int tag, byte[]... parts) {
        int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        if (length > 0xff) {
            out.write(0x82);
            out.write(length >> 8);
        } else if (length > 0x7f) {
            out.write(0x81);
        }
        out.write(length);
        Arrays.stream(parts).forEach(out::writeBytes);
        return out.toByteArray();
    }
}
