package dev.rdmaspring.messaging.client;

import dev.rdmaspring.messaging.client.internal.RdmaClientFactoryBean;
import dev.rdmaspring.messaging.internal.Payloads;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.beans.factory.aot.BeanRegistrationAotContribution;
import org.springframework.beans.factory.aot.BeanRegistrationAotProcessor;
import org.springframework.beans.factory.support.RegisteredBean;

/** Tells AOT processing of each client's proxy, its methods and the types that they convert. */
final class ClientHints implements BeanRegistrationAotProcessor {
    @Override
    public @Nullable BeanRegistrationAotContribution processAheadOfTime(RegisteredBean bean) {
        if (bean.getBeanClass() != RdmaClientFactoryBean.class) {
            return null;
        }
        Class<?> client = bean.getBeanType().getGeneric().resolve();
        return client == null ? null : (generation, code) -> register(generation.getRuntimeHints(), client);
    }

    private static void register(RuntimeHints hints, Class<?> client) {
        hints.proxies().registerJdkProxy(client);
        hints.reflection().registerType(client);
        BindingReflectionHintsRegistrar binding = new BindingReflectionHintsRegistrar();
        for (Method method : client.getMethods()) {
            hints.reflection().registerMethod(method, ExecutableMode.INVOKE);
            if (Modifier.isAbstract(method.getModifiers())) {
                binding.registerReflectionHints(
                        hints.reflection(),
                        Payloads.resolve(method.getGenericReturnType(), client).getType());
                for (Type parameter : method.getGenericParameterTypes()) {
                    binding.registerReflectionHints(
                            hints.reflection(),
                            Payloads.resolve(parameter, client).getType());
                }
            }
        }
    }
}
