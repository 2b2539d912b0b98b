package dev.rdmaspring.test;

/** A host on a simulated fabric, and the faults that can befall its link. Thread-safe. */
public class FabricHost {
    final SimulatedFabric fabric;
    final Network network;
    final Machine machine;

    FabricHost(SimulatedFabric fabric, Machine machine) {
        this.fabric = fabric;
        this.network = fabric.network;
        this.machine = machine;
    }

    /** Pulls its cable. Its ports go down and its queue pairs fail; its peers hear nothing. */
    public final void cutLink() {
        fabric.isolated.add(machine);
        network.change(() -> machine.setCut(true));
    }

    /** Drops every packet to and from it, while its ports stay up. */
    public final void dropAllPackets() {
        fabric.isolated.add(machine);
        network.change(() -> machine.setSilent(true));
    }

    /** Undoes both. */
    public final void restoreLink() {
        fabric.isolated.remove(machine);
        network.change(() -> {
            machine.setCut(false);
            machine.setSilent(false);
        });
    }
}
