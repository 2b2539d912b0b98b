package dev.rdmaspring.benchmarks;

import java.util.List;

/** Measurements that run on one machine. */
interface Suite {
    static Suite named(String name) {
        return switch (name) {
            case "lab" -> new LabSuite();
            case "host" -> new HostSuite();
            case "shm" -> new ShmSuite();
            case "scale" -> new ScaleSuite(false);
            case "lab-scale" -> new ScaleSuite(true);
            default ->
                throw new IllegalArgumentException("There is no suite '" + name + "'. Use lab, host, shm or scale.");
        };
    }

    /** What a reader must know beside the figures. */
    String caption();

    List<Contest> contests();
}
