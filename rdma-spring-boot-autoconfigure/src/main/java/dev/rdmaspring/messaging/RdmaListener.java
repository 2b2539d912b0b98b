package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.Dispatch;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Hands the messages of one route to a method of a bean. The method's result is the reply.
 *
 * <p>The method may take the payload or a {@code Message} of it, {@code @Header} and {@code @Headers} parameters, and
 * the {@code RdmaPeer} that sent it, and the {@code RdmaCaller} that waits for it. The payload and the result may be streams: a {@code Flux},
 * {@code Stream}, {@code Flow.Publisher}, {@code InputStream}, {@code Resource} or {@code Path}. Text attributes may hold {@code ${...}} placeholders.
 */
@Documented
@Repeatable(RdmaListener.List.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface RdmaListener {

    /** The name of the endpoint, as under {@code rdma.endpoints}. */
    String endpoint();

    /** The route that senders name. With none, the listener takes what no other on its endpoint takes. */
    String route() default "";

    /**
     * In place of a route, the topics to subscribe to, such as {@code quotes.*}. A {@code *} is one segment, and {@code **} any number. The
     * header {@link RdmaHeaders#TOPIC} names each message's own.
     */
    String topic() default "";

    /**
     * The id of the listener's container. By default {@code <endpoint>.<route>}, with {@code *} for no route, or
     * {@code <endpoint>.<topic>.<class>.<method>}.
     */
    String id() default "";

    /** Listeners that name one group share one order and one window, and must agree on concurrency and dispatch. */
    String group() default "";

    /**
     * How many calls may be unfinished at once, asynchronous results included. Above 1, only messages that share the
     * {@code rdma_key} header keep order. Left unset, the method runs once at a time, and its asynchronous results overlap
     * unless they share a key. A method that waits on its input stream runs up to 256 times at once, so that a slow caller holds up no other.
     */
    String concurrency() default "";

    /** Where the method runs. An {@code INLINE} method runs on the event loop and must not block. */
    Dispatch dispatch() default Dispatch.WORKER;
    /** Whether it starts with the application. If not, its messages wait for {@link RdmaListenerContainer#start()}. */
    String autoStartup() default "true";
    /** The name of an {@link RdmaErrorHandler} bean, which retries and recovers the method's failures. */
    String errorHandler() default "";
    /** The most messages for one call, which takes them as a {@code List} and returns nothing or a list with one result or exception for each. Without this attribute, a {@code List} parameter is one message that holds an array. */
    String batch() default "";

    /** Holds several listeners of one method. */
    @Documented
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
    @interface List {
        /** The listeners. */
        RdmaListener[] value();
    }
}
