package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.internal.wire.Hashes;
import dev.rdmaspring.transport.internal.wire.Headers;

/** What a call's headers come to on the wire. */
final class Prepared {
    static final Prepared PLAIN = new Prepared(RdmaCall.send(""), Headers.NONE, false, 0);

    final RdmaCall call;
    final byte[] headers;
    final boolean keyed;
    final int keyHash;

    Prepared(RdmaCall call, byte[] headers, boolean keyed, int keyHash) {
        this.call = call;
        this.headers = headers;
        this.keyed = keyed;
        this.keyHash = keyHash;
    }

    static Prepared of(RdmaCall call) {
        String key = call.headers().get(RdmaCall.KEY_HEADER);
        return new Prepared(call, Headers.encode(call.headers()), key != null, key == null ? 0 : Hashes.of(key));
    }
}
