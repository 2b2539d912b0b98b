package dev.rdmaspring.benchmarks;

import java.util.Arrays;

/** Whether an application of a {@link Pair} listens, calls or does both, and on which ports. */
record Role(int listenPort, int callPort) {
    /** Begins the option with the port that the client listens on, which makes both ends listen and call. */
    static final String CLIENT_PORT = "client-port=";

    private static final int NONE = -1;

    static Role of(String[] args) {
        int clientPort = Arrays.stream(args)
                .filter(option -> option.startsWith(CLIENT_PORT))
                .mapToInt(option -> Integer.parseInt(option.substring(CLIENT_PORT.length())))
                .findFirst()
                .orElse(NONE);
        return args[0].equals("server") ? new Role(0, clientPort) : new Role(clientPort, Integer.parseInt(args[1]));
    }

    boolean listens() {
        return listenPort != NONE;
    }

    boolean calls() {
        return callPort != NONE;
    }
}
