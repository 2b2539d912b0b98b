package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.internal.wire.Fields;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The mutual challenge and response of one handshake. Each hello has a fresh nonce, and each proof covers both. */
final class Proofs {
    enum Role {
        DIALLER,
        LISTENER
    }

    private static final int NONCE = 8;
    private static final int PROOFS = 18;
    private static final int SIZE = 32;
    private static final int MAX_PROOFS = 4;
    private static final String ALGORITHM = "HmacSHA256";

    private final List<String> secrets;
    private final ByteArrayOutputStream transcript = new ByteArrayOutputStream();

    Proofs(List<String> secrets) {
        this.secrets = secrets;
    }

    /** Adds our challenge to a hello that is about to be sent. */
    Fields challenge(Fields hello, RandomGenerator random) {
        if (!secrets.isEmpty()) {
            byte[] nonce = new byte[SIZE];
            random.nextBytes(nonce);
            record(hello.put(NONCE, nonce).toBytes());
        }
        return hello;
    }

    /** Takes the peer's hello, and returns false if only one of the two ends has a secret. */
    boolean accept(Fields hello) {
        if (!secrets.isEmpty()) {
            record(hello.toBytes());
        }
        return secrets.isEmpty() ? hello.optional(NONCE).length == 0 : hello.optional(NONCE).length == SIZE;
    }

    /** Makes the proofs cover the session that is asked for. */
    void bind(byte[] sessionId) {
        record(sessionId);
    }

    private void record(byte[] part) {
        transcript.write(part.length);
        transcript.write(part.length >> 8);
        transcript.writeBytes(part);
    }

    /** Adds a proof for each of our secrets, since the peer may so far know only one of them. */
    Fields prove(Role role, Fields fields) {
        ByteBuffer proofs = ByteBuffer.allocate(SIZE * secrets.size());
        secrets.forEach(secret -> proofs.put(proofOf(role, secret)));
        return secrets.isEmpty() ? fields : fields.put(PROOFS, proofs.array());
    }

    boolean verify(Role role, Fields fields) {
        byte[] offered = fields.optional(PROOFS);
        boolean proved = secrets.isEmpty();
        for (String secret : secrets) {
            byte[] expected = proofOf(role, secret);
            for (int at = 0; at + SIZE <= Math.min(offered.length, SIZE * MAX_PROOFS); at += SIZE) {
                proved |= MessageDigest.isEqual(expected, Arrays.copyOfRange(offered, at, at + SIZE));
            }
        }
        return proved;
    }

    private byte[] proofOf(Role role, String secret) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(secret.getBytes(StandardCharsets.UTF_8), ALGORITHM));
            // The role keeps one end's proof from being played back to it as the other's.
            mac.update((byte) (role == Role.DIALLER ? 'D' : 'L'));
            return mac.doFinal(transcript.toByteArray());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JVM has " + ALGORITHM, e);
        }
    }
}
