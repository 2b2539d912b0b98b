package dev.rdmaspring.messaging.internal;

import java.util.Map;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.FlowAdapters;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** Converts between the JDK's publishers and those of Reactive Streams. Loaded only for an application that has the latter. */
public final class Publishers {
    private static final boolean REACTOR =
            ClassUtils.isPresent("reactor.core.publisher.Flux", Publishers.class.getClassLoader());

    private Publishers() {}

    static Flow.Publisher<?> toFlow(Object publisher, @Nullable Object context) {
        return FlowAdapters.toFlowPublisher(
                (org.reactivestreams.Publisher<?>) (REACTOR ? Reactor.withContext(publisher, context) : publisher));
    }

    /** A {@code Flux} if there is Reactor. */
    public static Object fromFlow(Flow.Publisher<?> publisher) {
        Object adapted = FlowAdapters.toPublisher(publisher);
        return REACTOR ? Reactor.flux(adapted) : adapted;
    }

    private static final class Reactor {
        static Object flux(Object publisher) {
            return Flux.from((org.reactivestreams.Publisher<?>) publisher);
        }

        static Object withContext(Object publisher, @Nullable Object context) {
            ContextView view = context instanceof Map<?, ?> entries ? Context.of(entries) : (ContextView) context;
            return view == null || view.isEmpty() ? publisher : ((Flux<?>) flux(publisher)).contextWrite(view);
        }
    }
}
