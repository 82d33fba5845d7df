"""MIDI files as their notes, without the text that names the piece and its composer."""

import io
import itertools
from collections import defaultdict

from induce.formats.source import Source

SUFFIXES = (".mid", ".midi", ".kar")
START = b"MThd"

_TOGETHER = 48  # notes less than a beat over this apart are a chord
_WIDEST = 63  # semitones


def read_notes(source: Source) -> bytes:
    """A byte for each step from a note to the next: its interval, and whether they are a chord.

    The voices, which are the channels of each track, come one after another. Key, tempo and
    loudness are left out.
    """
    import mido

    try:
        file = mido.MidiFile(file=io.BytesIO(source.data), clip=True)
    except Exception as error:  # mido raises whatever its parser meets
        cause = str(error) or "it ends too soon"
        raise source.error(f"this is not MIDI, or it is damaged ({cause}).") from None
    steps = bytearray()
    for track in file.tracks:
        voices: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for now, message in zip(itertools.accumulate(m.time for m in track), track, strict=True):
            if message.type == "note_on" and message.velocity:
                voices[message.channel].append((now, message.note))
        for channel in sorted(voices):
            for (then, old), (now, new) in itertools.pairwise(sorted(voices[channel])):
                chord = _TOGETHER * (now - then) < max(file.ticks_per_beat, 1)
                steps.append(128 * chord + 64 + min(max(new - old, -_WIDEST), _WIDEST))
    return bytes(steps)
