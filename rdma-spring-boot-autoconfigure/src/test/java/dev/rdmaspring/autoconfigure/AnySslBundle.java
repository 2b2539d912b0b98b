package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.transport.SslSettings;
import java.util.List;

/** For tests of keys that start nothing. */
final class AnySslBundle {
    private AnySslBundle() {}

    static SslSettings get(String name) {
        return new SslSettings(
                () -> {
                    throw new AssertionError("The bundle " + name + " has no certificates.");
                },
                SslSettings.ClientAuth.NEED,
                null,
                List.of());
    }
}
