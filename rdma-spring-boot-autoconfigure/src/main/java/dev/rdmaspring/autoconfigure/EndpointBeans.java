package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaTransport;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.HierarchicalBeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/** Defines a bean for each entry under {@code rdma.endpoints}. */
final class EndpointBeans implements ImportBeanDefinitionRegistrar {
    static final String FACTORY = "rdmaEndpointFactory";
    private static final String PREFIX = "rdmaEndpoint.";

    private final Environment environment;
    private final ListableBeanFactory beans;

    EndpointBeans(Environment environment, BeanFactory beans) {
        this.environment = environment;
        this.beans = (ListableBeanFactory) beans;
    }

    @Override
    public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
        for (String name : new RdmaKeys(environment).names().endpointNames()) {
            if (!exists(beans, name)) {
                RootBeanDefinition definition = QualifiedBeans.definition(RdmaEndpoint.class, name);
                definition.setFactoryBeanName(FACTORY);
                definition.setFactoryMethodName("create");
                definition.getConstructorArgumentValues().addIndexedArgumentValue(0, name);
                definition.setDestroyMethodName("close");
                registry.registerBeanDefinition(PREFIX + name, definition);
            }
        }
    }

    /** Whether it has a bean, here or in a parent context. A child usually reads its parent's properties too. */
    static boolean exists(ListableBeanFactory beans, String name) {
        return QualifiedBeans.isReplaced(beans, RdmaEndpoint.class, PREFIX, name)
                || (beans instanceof HierarchicalBeanFactory child
                        && child.getParentBeanFactory() instanceof ListableBeanFactory parent
                        && exists(parent, name));
    }

    /** Makes the endpoints. A factory method, unlike a supplier, survives ahead-of-time processing. */
    record Factory(RdmaTransport transport, RdmaSettings settings) {
        public RdmaEndpoint create(String name) {
            try {
                return transport.endpoint(settings.endpoint(name));
            } catch (RdmaException e) {
                throw settings.blame().endpoint(name, e);
            }
        }
    }
}
