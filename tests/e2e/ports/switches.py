"""Switches between a broker and the kernel, which may have neither VLANs nor bonding itself."""

import os
import select
import threading
from collections import Counter
from contextlib import suppress

SLOW_PROTOCOLS = b"\x88\x09"
VLAN = b"\x81\x00"


class Switch:
    """Passes frames from the kernel's descriptor to `down`, and from the trunks to `up`."""

    def __init__(self, kernel, trunks):
        self.kernel = kernel
        self.trunks = trunks
        self._stopping = False
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()

    def _run(self):
        while not self._stopping:
            for ready in select.select([self.kernel, *self.trunks], [], [], 0.05)[0]:
                # A link that is down loses its frames.
                with suppress(OSError):
                    frame = os.read(ready, 65536)
                    if ready == self.kernel:
                        self.down(frame)
                    else:
                        self.up(ready, frame)


class VlanSwitch(Switch):
    """The kernel is on an access port of one VLAN."""

    def __init__(self, kernel, trunk, vlan):
        super().__init__(kernel, [trunk])
        self.vlan = vlan

    def _tag(self):
        return VLAN + self.vlan.to_bytes(2)

    def down(self, frame):
        os.write(self.trunks[0], frame[:12] + self._tag() + frame[12:])

    def up(self, _trunk, frame):
        if frame[12:16] == self._tag():
            os.write(self.kernel, frame[:12] + frame[16:])


class LacpSwitch(Switch):
    """The trunks are one aggregate. A trunk carries traffic only once LACP says that it does."""

    SYSTEM = bytes.fromhex("02aabbccddee")
    # Active, short timeout, aggregatable, in sync, collecting and distributing.
    STATE = 0x3F
    DISTRIBUTING = 0x20

    def __init__(self, kernel, trunks):
        super().__init__(kernel, trunks)
        self._distributing = dict.fromkeys(trunks, False)
        self.frames_up = Counter()

    @property
    def active(self):
        return [trunk for trunk in self.trunks if self._distributing[trunk]]

    def forget(self, trunk):
        """As a switch does when it loses the carrier."""
        self._distributing[trunk] = False

    def down(self, frame):
        if active := self.active:
            source_port = int.from_bytes(frame[34:36])
            os.write(active[source_port // 2 % len(active)], frame)

    def up(self, trunk, frame):
        if frame[12:14] == SLOW_PROTOCOLS:
            self._answer(trunk, frame)
        else:
            self.frames_up[trunk] += 1
            os.write(self.kernel, frame)

    def _answer(self, trunk, frame):
        # Priority, system, key, port priority, port and state, as the broker gives its own.
        theirs = frame[18:36]
        number = self.trunks.index(trunk) + 1
        ours = b"\0\1" + self.SYSTEM + b"\0\1\0\1" + bytes([0, number, self.STATE, 0, 0, 0])
        body = b"\1\1" + b"\1\x14" + ours + b"\2\x14" + theirs + b"\3\x10" + bytes(14 + 52)
        os.write(trunk, frame[:6] + self.SYSTEM + SLOW_PROTOCOLS + body)
        self._distributing[trunk] = bool(theirs[14] & self.DISTRIBUTING)
