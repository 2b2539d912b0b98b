package dev.rdmaspring.transport.internal.link.rdma;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.Destination;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A way that the connection manager has to find, and that is sought again, with back-off, whenever it is lost. */
abstract class SoughtWay extends RdmaWay {
    private static final long FIRST_PAUSE_NANOS = 20_000_000;
    private static final long LONGEST_PAUSE_NANOS = 1_000_000_000;

    final RdmaLinkProvider provider;
    final EndpointSettings settings;
    final InetSocketAddress address;

    private final Timer timer = Timer.of(this::onTimer);
    private @Nullable CmId id;
    private long pause = FIRST_PAUSE_NANOS;
    private int silences;
    private boolean seeking;

    SoughtWay(RdmaDatagramPort port, InetSocketAddress address) {
        super(port);
        this.provider = port.provider;
        this.settings = port.settings;
        this.address = address;
    }

    /** Takes the first step with a new id. */
    abstract void begin(CmId fresh);

    abstract void onEvent(CmEvent event);

    /** The failure of a try that got no answer in time. */
    abstract RdmaFailure onSilence();

    /** The longest pause between two tries that fail. */
    long longestPause() {
        return LONGEST_PAUSE_NANOS;
    }

    /** What was found is due to be sought again. */
    void onRenewalDue() {
        seek();
    }

    /** Moves the next try, unless one is under way. */
    final void renewIn(long nanos) {
        if (!seeking) {
            schedule(nanos);
        }
    }

    final void seek() {
        release();
        seeking = true;
        schedule(settings.connectTimeout().toNanos() / 2);
        attempt(() -> {
            CmId fresh = provider.channel().createId(settings.portSpace(), QpType.UD);
            id = fresh;
            provider.own(fresh, event -> attempt(() -> onEvent(event)));
            begin(fresh);
        });
    }

    /** Ends a try well. Unless the time is 0, the way is sought again after it. */
    final void found(Berth berth, Destination destination, long freshNanos) {
        set(berth, destination);
        failure = null;
        silences = 0;
        seeking = false;
        pause = FIRST_PAUSE_NANOS;
        provider.loop().cancel(timer);
        if (freshNanos > 0) {
            release();
            schedule(freshNanos);
        }
        port.handler.onChange();
    }

    @Override
    void onStale(RdmaFailure why) {
        super.onStale(why);
        retry(why);
    }

    /** Ends a try badly, and keeps what an earlier one found. */
    final void retry(RdmaFailure why) {
        release();
        failure = why;
        seeking = false;
        pause = Math.min(pause, Math.min(LONGEST_PAUSE_NANOS, longestPause()));
        schedule(pause / 2 + provider.loop().random().nextLong(pause / 2));
        pause *= 2;
        port.handler.onFault(why);
        port.handler.onChange();
    }

    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (VerbsException e) {
            onStale(SetupFailures.of(Stage.RESOLVE_ADDRESS, e, address));
        } catch (RdmaException e) {
            onStale(requireNonNull(e.failure()));
        }
    }

    private void onTimer() {
        if (!seeking && failure == null) {
            onRenewalDue();
        } else if (!seeking || (maxSize() > 0 && silences++ == 0)) {
            // One lost packet says nothing about a way that works.
            seek();
        } else {
            retry(onSilence());
        }
    }

    private void schedule(long nanos) {
        provider.loop().schedule(timer, provider.loop().now() + nanos);
    }

    private void release() {
        if (id != null) {
            provider.release(id);
            id = null;
        }
    }

    @Override
    public void close() {
        provider.loop().cancel(timer);
        release();
        super.close();
    }
}
