package dev.rdmaspring.transport.internal.link.rdma.diagnosis;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.verbs.Survey;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Watches one connection request for a timeout. An answer in good time costs it nothing but a timer. */
public final class ConnectWatchdog {
    private final Loop loop;
    private final TimeoutDiagnosis timeoutDiagnosis;
    private final TimeoutDiagnosis.Request request;
    private final boolean mayProbe;
    private final Consumer<RdmaFailure> giveUp;
    private final Timer halfTime = Timer.of(this::onHalfTime);

    private Survey.@Nullable TcpProbe tcpProbe;

    public ConnectWatchdog(
            Loop loop,
            TimeoutDiagnosis timeoutDiagnosis,
            TimeoutDiagnosis.Request request,
            long nanosLeft,
            boolean mayProbe,
            Consumer<RdmaFailure> giveUp) {
        this.loop = loop;
        this.timeoutDiagnosis = timeoutDiagnosis;
        this.request = request;
        this.mayProbe = mayProbe;
        this.giveUp = giveUp;

        loop.schedule(halfTime, loop.now() + nanosLeft / 2);
    }

    /** An alias is only suspected once it is silent, since an ipvlan peer shares our link address and does answer. */
    private void onHalfTime() {
        if (timeoutDiagnosis.isAlias(request)) {
            giveUp.accept(explain(new RdmaFailure(
                    Stage.CONNECT,
                    Cause.TIMEOUT,
                    "%s did not answer within half of connect-timeout.".formatted(Descriptions.of(request.peer())),
                    LinkFailures.CHECK_PATH)));
        } else if (mayProbe) {
            tcpProbe = timeoutDiagnosis.probeTcp(request).orElse(null);
        }
    }

    public RdmaFailure explain(RdmaFailure silence) {
        return timeoutDiagnosis.explain(silence, request, tcpProbe);
    }

    public void close() {
        loop.cancel(halfTime);
        if (tcpProbe != null) {
            tcpProbe.close();
            tcpProbe = null;
        }
    }
}
