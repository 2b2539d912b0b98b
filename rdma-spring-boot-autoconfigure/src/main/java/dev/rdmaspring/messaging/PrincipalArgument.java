package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaDelivery;
import java.security.Principal;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.annotation.AuthenticationPrincipal;

/**
 * A parameter that takes the caller's identity.
 *
 * @param unwraps whether it takes the principal inside an {@code Authentication}
 */
record PrincipalArgument(Class<?> type, boolean unwraps, boolean inOptional, boolean required)
        implements ListenerArguments.Extractor {
    /** Null if the parameter takes something else. */
    static @Nullable PrincipalArgument of(MethodParameter parameter, ResolvableType declared) {
        boolean inOptional = declared.toClass() == Optional.class;
        Class<?> type = (inOptional ? declared.getGeneric() : declared).toClass();
        boolean unwraps = Denials.SECURITY && Security.isMarked(parameter);
        return unwraps || type == Principal.class || (Denials.SECURITY && Security.isAuthentication(type))
                ? new PrincipalArgument(type, unwraps, inOptional, !parameter.isOptional())
                : null;
    }

    /** A parameter that looks like the caller's identity must not be one that the sender writes. */
    static void refuseAsPayload(ResolvableType declared) {
        Class<?> type = (declared.toClass() == Optional.class ? declared.getGeneric() : declared).toClass();
        if (Principal.class.isAssignableFrom(type)) {
            throw new IllegalArgumentException(
                    "Its %s would be read from the payload, so the sender would choose its name. Take Principal or Authentication, use @AuthenticationPrincipal, or add @Payload."
                            .formatted(type.getSimpleName()));
        }
    }

    @Override
    public @Nullable Object extract(RdmaDelivery delivery) {
        FollowedCall call = FollowedCall.of(delivery);
        return valueFor(
                call != null ? call.incoming().principal() : delivery.peer().principal());
    }

    @Nullable
    Object valueFor(@Nullable Principal caller) {
        Object identity = unwraps ? Security.principalOf(caller) : caller;
        Object value = type.isInstance(identity) ? identity : null;
        if (value == null && required) {
            throw Denials.noIdentity();
        }
        return inOptional ? Optional.ofNullable(value) : value;
    }

    /** Loaded only when Spring Security is present. */
    private static final class Security {
        static boolean isMarked(MethodParameter parameter) {
            MergedAnnotation<AuthenticationPrincipal> mark =
                    MergedAnnotations.from(parameter.getParameterAnnotations()).get(AuthenticationPrincipal.class);
            if (mark.isPresent() && !mark.getString("expression").isEmpty()) {
                throw new IllegalArgumentException(
                        "@AuthenticationPrincipal expressions are not supported. Take the whole principal.");
            }
            return mark.isPresent();
        }

        static boolean isAuthentication(Class<?> type) {
            return Authentication.class.isAssignableFrom(type);
        }

        static @Nullable Object principalOf(@Nullable Principal caller) {
            return caller instanceof Authentication authentication ? authentication.getPrincipal() : null;
        }
    }
}
