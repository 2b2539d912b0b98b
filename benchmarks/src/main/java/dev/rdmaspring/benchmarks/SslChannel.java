package dev.rdmaspring.benchmarks;

import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.SocketChannel;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;

/** A bare {@link SSLEngine} over a blocking socket, for one thread. Many records share a system call, and are decrypted into the reader's buffer. */
final class SslChannel implements ByteChannel {
    private static final int BATCH = 256 << 10;

    private final SocketChannel socket;
    private final SSLEngine engine;
    // On the heap, where the JDK's AES-GCM works without a copy.
    private final ByteBuffer outgoing = ByteBuffer.allocate(BATCH);
    private final ByteBuffer incoming = ByteBuffer.allocate(BATCH).flip();
    /** Takes a record that is too long for the reader's buffer. */
    private final ByteBuffer spill;

    private SslChannel(SocketChannel socket, SSLEngine engine) {
        this.socket = socket;
        this.engine = engine;
        spill = ByteBuffer.allocate(engine.getSession().getApplicationBufferSize())
                .flip();
    }

    /** Shakes hands, and checks what was negotiated. */
    static SslChannel open(SocketChannel socket, Tls tls, boolean client) throws IOException {
        SSLEngine engine = tls.context().createSSLEngine();
        engine.setUseClientMode(client);
        engine.setNeedClientAuth(true);
        engine.setEnabledProtocols(new String[] {Tls.PROTOCOL});
        engine.setEnabledCipherSuites(new String[] {Tls.CIPHER});
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        SslChannel channel = new SslChannel(socket, engine);
        engine.beginHandshake();
        while (channel.advanceHandshake() == HandshakeStatus.NEED_UNWRAP) {
            if (!channel.unwrap(ByteBuffer.allocate(0))) {
                throw new EOFException("The peer left during the handshake.");
            }
        }
        tls.negotiated(engine.getSession());
        tls.checkSession();
        return channel;
    }

    /** Does all that needs no input. A long stream comes here again to update its keys. */
    private HandshakeStatus advanceHandshake() throws IOException {
        while (true) {
            HandshakeStatus status = engine.getHandshakeStatus();
            if (status == HandshakeStatus.NEED_TASK) {
                engine.getDelegatedTask().run();
            } else if (status == HandshakeStatus.NEED_WRAP) {
                write(ByteBuffer.allocate(0));
            } else {
                return status;
            }
        }
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        int length = source.remaining();
        do {
            Status status = engine.wrap(source, outgoing).getStatus();
            if (status == Status.CLOSED) {
                throw new EOFException("The TLS connection is closed.");
            }
            if (status == Status.BUFFER_OVERFLOW || !source.hasRemaining()) {
                socket.write(outgoing.flip());
                outgoing.clear();
            }
        } while (source.hasRemaining());
        return length;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
        int start = target.position();
        while (target.position() == start && target.hasRemaining()) {
            if (spill.hasRemaining()) {
                int length = Math.min(spill.remaining(), target.remaining());
                target.put(spill.slice(spill.position(), length));
                spill.position(spill.position() + length);
            } else if (unwrap(target)) {
                advanceHandshake();
            } else {
                return -1;
            }
        }
        return target.position() - start;
    }

    /** Decrypts a record, or reads more of one. False at the end of the stream. */
    private boolean unwrap(ByteBuffer target) throws IOException {
        Status status = engine.unwrap(incoming, target).getStatus();
        if (status == Status.BUFFER_OVERFLOW) {
            status = engine.unwrap(incoming, spill.clear()).getStatus();
            spill.flip();
        }
        if (status == Status.BUFFER_UNDERFLOW) {
            int count = socket.read(incoming.compact());
            incoming.flip();
            return count >= 0;
        }
        return status != Status.CLOSED;
    }

    @Override
    public boolean isOpen() {
        return socket.isOpen();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
