package dev.rdmaspring.test;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;

/** Replaces the transport. It is no {@code @Configuration}, so that no component scan finds it. */
final class SimulatedRdmaConfiguration {
    @Bean
    @ConditionalOnMissingBean
    SimulatedFabric rdmaSimulatedFabric() {
        return new SimulatedFabric();
    }

    @Bean
    RdmaTransport rdmaSimulatedTransport(
            SimulatedFabric fabric,
            TransportSettings settings,
            ObjectProvider<Machine> placed,
            ObjectProvider<PayloadCodec> codec) {
        Machine machine = placed.getIfAvailable(fabric::home);
        RdmaTransport transport = new AdaptedTransport(fabric.network, machine, settings, codec::getObject);
        if (machine.equals(fabric.home())) {
            fabric.homeTransport = transport;
        }
        return transport;
    }
}
