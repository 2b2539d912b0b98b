package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("device")
class VerbsTopicTest extends TopicBehaviour {
    @Override
    Medium newMedium() {
        return new LabMedium();
    }

    @Test
    void aGroupCarriesTopicsAndAMemberLearnsWhatItLost() {
        InetSocketAddress group = new InetSocketAddress("239.1.1.9", 7471);
        serverSettings.qpType(QpType.UD);
        clientSettings.qpType(QpType.UD);
        startServer(group.getPort());
        Set<String> heard = ConcurrentHashMap.newKeySet();
        List<TopicGap> told = new CopyOnWriteArrayList<>();
        server.observeGaps(told::add);
        server.subscribe(LaneSettings.builder("quotes")
                .route("quotes.*", delivery -> heard.add(delivery.route()))
                .build());
        server.join(group).join();
        startClient(group);
        Consumer<String> publish = topic ->
                client.send(RdmaCall.publish(topic), bytes("1"), reply -> null).join();

        until(() -> {
            publish.accept("news");
            publish.accept("quotes.A");
            return !heard.isEmpty();
        });
        told.clear();
        until(() -> {
            server.leave(group);
            publish.accept("quotes.A");
            server.join(group).join();
            publish.accept("quotes.A");
            return told.stream().anyMatch(gap -> gap.cause() == TopicGap.Cause.LOSS && gap.missed() > 0);
        });

        assertThat(heard).containsExactly("quotes.A");
    }
}
