package dev.rdmaspring.transport;

import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsSpreadTest extends CrowdRig {
    @Override
    Medium newMedium() {
        LabMedium lab = new LabMedium();
        lab.expectsRnr = true;
        return lab;
    }
}
