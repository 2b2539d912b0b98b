package dev.rdmaspring.transport.internal.tls;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.Text;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The ways in which a handshake fails. TLS has one alert for most of them, so the end that finds one names it in a record of our own. That
 * record is not authenticated, and decides nothing but the text of a failure.
 */
enum TlsFault {
    EXPIRED(
            1,
            Cause.CERTIFICATE_EXPIRED,
            "The certificate of %s has expired, or is not valid yet.",
            "%s says that this end's certificate has expired, or is not valid yet.",
            "Renew that certificate, and check the clocks of both hosts."),
    UNTRUSTED(
            2,
            Cause.CERTIFICATE_UNTRUSTED,
            "This end does not trust the certificate of %s.",
            "%s does not trust this end's certificate.",
            "Add its issuer to the trust store of the end that checks it, and keep any intermediate certificates in its chain."),
    WRONG_NAME(
            3,
            Cause.CERTIFICATE_WRONG_NAME,
            "The certificate of %s is for another name.",
            "%s dialled a name that this end's certificate does not have.",
            "Add the dialled name or address to the certificate's subject alternative names, or set ssl.server-name on the client to one of them."),
    MISSING(
            4,
            Cause.CERTIFICATE_MISSING,
            "%s showed no client certificate.",
            "%s needs a client certificate, and this end showed none.",
            "Give the client's bundle a key and a certificate, or set ssl.client-auth to none on the server."),
    OTHER(
            5,
            Cause.TLS_ERROR,
            "The TLS handshake with %s failed.",
            "%s gave up the TLS handshake.",
            "Check that both ends have TLS 1.3 and a cipher in common, and that the server has a key. See the peer's log too.");

    /** A record's header, and the code. No record of TLS is shorter. */
    static final int SIZE = 6;

    static final byte RECORD_TYPE = 'R';

    private final int code;
    private final Cause cause;
    private final String found;
    private final String heard;
    private final String remedy;

    TlsFault(int code, Cause cause, String found, String heard, String remedy) {
        this.code = code;
        this.cause = cause;
        this.found = found;
        this.heard = heard;
        this.remedy = remedy;
    }

    /** The JDK has no types for a wrong name or a missing certificate, only these texts. */
    static TlsFault of(Throwable thrown) {
        TlsFault fault = OTHER;
        for (Throwable each = thrown; each != null; each = each.getCause()) {
            String text = String.valueOf(each.getMessage());
            if (each instanceof CertificateExpiredException || each instanceof CertificateNotYetValidException) {
                return EXPIRED;
            } else if (text.contains("Empty client certificate chain")) {
                return MISSING;
            } else if (each instanceof CertificateException) {
                fault = text.matches("(No subject alternative|No name matching|Illegal given domain name).*")
                        ? WRONG_NAME
                        : UNTRUSTED;
            }
        }
        return fault;
    }

    RdmaFailure found(String peer, @Nullable String serverName, Throwable thrown) {
        Throwable deepest = thrown;
        while (deepest.getCause() != null) {
            deepest = deepest.getCause();
        }
        String wanted = this == WRONG_NAME ? " It must have '%s'.".formatted(serverName) : "";
        return failure(found.replace("%s", peer) + wanted + " The JDK says: "
                + Text.printable(String.valueOf(deepest.getMessage())));
    }

    private RdmaFailure failure(String description) {
        return new RdmaFailure(Stage.HANDSHAKE, cause, description, remedy)
                .about(this == WRONG_NAME ? "ssl.server-name" : "ssl.bundle");
    }

    ByteBuffer toRecord() {
        return ByteBuffer.wrap(new byte[] {RECORD_TYPE, 3, 3, 0, 1, (byte) code});
    }

    /** What the peer has found, if the next record is one of ours. */
    static @Nullable RdmaFailure read(ByteBuffer records, String peer) {
        if (records.remaining() < SIZE || records.get(records.position()) != RECORD_TYPE) {
            return null;
        }
        int code = records.get(records.position() + SIZE - 1);
        TlsFault fault = Arrays.stream(values())
                .filter(each -> each.code == code)
                .findFirst()
                .orElse(OTHER);
        return fault.failure(fault.heard.replace("%s", peer));
    }
}
