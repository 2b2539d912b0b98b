package dev.rdmaspring.transport.internal.tls;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.internal.link.ClientHello;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/** One link's TLS handshake. Its steps take milliseconds, so they run on workers, one at a time. */
final class Handshake {
    /** The name that the server's certificate must have, or null at the listening end. */
    final @Nullable String serverName;

    /** What the steps have written for the peer. */
    final ByteQueue output = new ByteQueue();

    /** What no step has used yet. */
    final ByteQueue input = new ByteQueue();

    boolean finished;

    @Nullable
    RdmaFailure failure;

    @Nullable
    SSLContext context;

    List<X509Certificate> certificates = List.of();

    private final SslSettings settings;
    private final int affinity;
    private @Nullable SSLEngine engine;

    /** Whether the peer would understand a {@link TlsFault}'s record. */
    private boolean peerReadsFaults;

    Handshake(SslSettings settings, @Nullable String serverName, int affinity) {
        this.settings = settings;
        this.serverName = serverName;
        this.affinity = affinity;
        peerReadsFaults = serverName != null;
    }

    SSLEngine engine() {
        return Objects.requireNonNull(engine);
    }

    /** Goes as far as the input allows. */
    void step(String peer) {
        ByteBuffer records = input.takeAll();
        try {
            if (engine == null) {
                begin();
            }
            advance(records, peer);
        } catch (SSLException | CertificateException | RuntimeException | OutOfMemoryError e) {
            TlsFault fault = TlsFault.of(e);
            failure = fault.found(peer, serverName, e);
            refuse(fault);
        }
        input.add(records);
    }

    private void begin() throws SSLException {
        SSLContext current = settings.context().get();
        context = current;
        // With no port the JDK resumes no earlier TLS session, so every link checks the certificates afresh.
        SSLEngine made = serverName == null ? current.createSSLEngine() : current.createSSLEngine(serverName, -1);
        made.setUseClientMode(serverName != null);
        SSLParameters parameters = made.getSSLParameters();
        parameters.setProtocols(new String[] {"TLSv1.3"});
        if (!settings.ciphers().isEmpty()) {
            parameters.setCipherSuites(settings.ciphers().toArray(String[]::new));
        }
        if (serverName != null) {
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            parameters.setApplicationProtocols(ClientHello.protocols(affinity));
        } else {
            if (settings.clientAuth() == SslSettings.ClientAuth.NEED) {
                parameters.setNeedClientAuth(true);
            } else {
                parameters.setWantClientAuth(settings.clientAuth() == SslSettings.ClientAuth.WANT);
            }
            made.setHandshakeApplicationProtocolSelector((unused, offered) -> {
                peerReadsFaults = offered.contains(ClientHello.PROTOCOL);
                return peerReadsFaults ? ClientHello.PROTOCOL : "";
            });
        }
        made.setSSLParameters(parameters);
        engine = made;
        made.beginHandshake();
    }

    private void advance(ByteBuffer records, String peer) throws SSLException, CertificateException {
        ByteBuffer room = ByteBuffer.allocate(TlsLinks.MAX_RECORD);
        while (!finished) {
            switch (engine().getHandshakeStatus()) {
                case NEED_TASK -> engine().getDelegatedTask().run();
                case NEED_WRAP -> checkOpen(wrap(room));
                case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> {
                    failure = TlsFault.read(records, peer);
                    if (failure != null || records.remaining() < TlsFault.SIZE) {
                        return;
                    }
                    SSLEngineResult result = engine().unwrap(records, room.clear());
                    if (result.getStatus() == SSLEngineResult.Status.BUFFER_UNDERFLOW) {
                        return;
                    }
                    checkOpen(result);
                }
                case FINISHED, NOT_HANDSHAKING -> finish();
            }
        }
    }

    private SSLEngineResult wrap(ByteBuffer room) throws SSLException {
        SSLEngineResult result = engine().wrap(ByteBuffer.allocate(0), room.clear());
        output.add(room.flip());
        return result;
    }

    static void checkOpen(SSLEngineResult result) throws SSLException {
        if (result.getStatus() != SSLEngineResult.Status.OK) {
            throw new SSLException(
                    result.getStatus() == SSLEngineResult.Status.CLOSED
                            ? "The peer ended TLS"
                            : "A record is too large");
        }
    }

    private void finish() throws SSLException, CertificateException {
        try {
            certificates = Arrays.stream(engine().getSession().getPeerCertificates())
                    .map(X509Certificate.class::cast)
                    .toList();
            // The JDK does not check the dates of a certificate that is itself in the trust store.
            certificates.get(0).checkValidity();
        } catch (SSLPeerUnverifiedException e) {
            if (serverName != null || settings.clientAuth() == SslSettings.ClientAuth.NEED) {
                throw e;
            }
        }
        finished = true;
    }

    private void refuse(TlsFault fault) {
        if (peerReadsFaults) {
            output.add(fault.toRecord());
        }
        if (engine != null) {
            try {
                engine.closeOutbound();
                wrap(ByteBuffer.allocate(TlsLinks.MAX_RECORD));
            } catch (SSLException e) {
                // The peer sees the link close instead of an alert.
            }
        }
    }
}
