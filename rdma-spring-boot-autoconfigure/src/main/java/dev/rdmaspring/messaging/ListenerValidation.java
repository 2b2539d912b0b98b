package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.ListenerArguments.Extractor;
import jakarta.validation.Validation;
import jakarta.validation.ValidationException;
import jakarta.validation.Validator;
import java.lang.annotation.Annotation;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.MethodParameter;
import org.springframework.messaging.Message;
import org.springframework.util.ClassUtils;
import org.springframework.validation.annotation.ValidationAnnotationUtils;

/** Applies Bean Validation to the payloads of {@code @Valid} and {@code @Validated} parameters. */
final class ListenerValidation {
    private static final String REMEDY =
            "It validates its payload, but Bean Validation is not available. Add spring-boot-starter-validation.";

    private final ConfigurableListableBeanFactory beans;
    private @Nullable Checker checker;

    ListenerValidation(ConfigurableApplicationContext context) {
        beans = context.getBeanFactory();
    }

    /** The factory of the listeners' beans. */
    ConfigurableListableBeanFactory beans() {
        return beans;
    }

    /** The same extractor if the parameter asks for no validation. */
    Extractor around(Extractor payload, MethodParameter parameter) {
        Consumer<@Nullable Object> check = find(parameter);
        return check == null
                ? payload
                : delivery -> {
                    Object value = payload.extract(delivery);
                    check.accept(value);
                    return value;
                };
    }

    /** Throws for a value that breaks the parameter's rules, if it has any. */
    Consumer<Object> check(MethodParameter parameter) {
        Consumer<@Nullable Object> check = find(parameter);
        return check == null ? value -> {} : check;
    }

    private @Nullable Consumer<@Nullable Object> find(MethodParameter parameter) {
        for (Annotation annotation : parameter.getParameterAnnotations()) {
            Object[] hints = ValidationAnnotationUtils.determineValidationHints(annotation);
            if (hints != null) {
                Class<?>[] groups =
                        Arrays.stream(hints).filter(Class.class::isInstance).toArray(Class<?>[]::new);
                Checker rules = checker();
                return value -> rules.check(value, groups);
            }
        }
        return null;
    }

    private synchronized Checker checker() {
        if (checker == null) {
            if (!ClassUtils.isPresent("jakarta.validation.Validator", getClass().getClassLoader())) {
                throw new IllegalArgumentException(REMEDY);
            }
            checker = new Checker(beans);
        }
        return checker;
    }

    /** Loaded only when Bean Validation is present. */
    private static final class Checker {
        private final Validator validator;

        Checker(BeanFactory beans) {
            try {
                validator = beans.getBeanProvider(Validator.class)
                        .getIfUnique(
                                () -> Validation.buildDefaultValidatorFactory().getValidator());
            } catch (ValidationException e) {
                throw new IllegalArgumentException(REMEDY, e);
            }
        }

        void check(@Nullable Object value, Class<?>[] groups) {
            String problems = parts(value)
                    .flatMap(part -> validator.validate(part, groups).stream())
                    .map(violation -> (violation.getPropertyPath() + " " + violation.getMessage()).strip())
                    .limit(20)
                    .sorted()
                    .collect(Collectors.joining("; "));
            if (!problems.isEmpty()) {
                throw new ListenerArguments.Mismatch("INVALID", "The payload is not valid: " + problems);
            }
        }

        private static Stream<Object> parts(@Nullable Object value) {
            if (value instanceof Message<?> message) {
                return parts(message.getPayload());
            }
            if (value instanceof Optional<?> optional) {
                return parts(optional.orElse(null));
            }
            if (value instanceof Object[] array) {
                return parts(Arrays.asList(array));
            }
            if (value instanceof Map<?, ?> map) {
                return Stream.concat(Stream.of(value), parts(map.values()));
            }
            return value instanceof Collection<?> all ? all.stream().flatMap(Checker::parts) : Stream.ofNullable(value);
        }
    }
}
