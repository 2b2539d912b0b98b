package dev.rdmaspring.messaging.client;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.core.annotation.AliasFor;

/**
 * Makes a method of an interface send a message. On the interface, it sets what its methods share. All attributes take
 * {@code ${...}} placeholders.
 *
 * <p>Parameters are the payload, {@code @Header}, {@code @Headers}, {@link RdmaKey}, and {@link RdmaPeerId} or an
 * {@code RdmaPeer}. A method waits and returns {@code void}, a value or an {@code Optional}, or else returns a
 * {@code CompletableFuture} or a {@code Mono}. The payload and the reply may be streams, and a method that returns a {@code Stream}, a
 * {@code Flux} or a {@code Flow.Publisher} gets the listener's items.
 *
 * @see ImportRdmaClients
 * @see RdmaClientFactory
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Documented
public @interface RdmaExchange {
    /** The same as {@link #route}. */
    @AliasFor("route")
    String value() default "";

    /** The listener's route. The interface's and the method's are joined with a dot. */
    @AliasFor("value")
    String route() default "";

    /** A name under {@code rdma.endpoints}. The method's overrides the interface's. */
    String endpoint() default "";

    /** A deadline such as {@code 250ms}, in place of {@code request-timeout}. The method's overrides the interface's. Of a stream, the
     * method's bounds the whole life, and the interface's only the opening.
     */
    String timeout() default "";

    /** In place of a route, the topic that the method publishes to. The interface's and the method's are joined with a dot. */
    String topic() default "";

    /** Makes the call go to all, and end when so many have succeeded. The method's reply is then a {@code Quorum<T>}. */
    String quorum() default "";

    /** With a quorum, how many owners of the {@link RdmaKey} stand for all. */
    String owners() default "";

    /** Whether a call from a listener ends by that listener's own deadline. False on either the interface or the method turns it off. */
    boolean inheritsDeadline() default true;
}
