"""Names the cards on the two boards, from an index of a catalogue that the operator brings."""
