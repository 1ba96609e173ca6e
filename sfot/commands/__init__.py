"""One module a command. Each has `add_arguments(parser)` and `main(arguments, settings)`, which gives the exit status.

A command imports heavy libraries inside `main`, and reports a failure by raising `SfotError`.
"""

COMMANDS = {
    "run": "scan a window of video, or a list of chunks, for matchups",
    "probe": "print a video's length and what else is known of it",
    "uploads": "list the videos of a YouTube channel or playlist",
    "read": "read the plate in a still image",
    "clock": "read the day, the hour and the wins in a still image",
    "cards": "turn a catalogue of cards into an index",
    "board": "name the cards of both rows in a still image",
    "calibrate": "find the plate anywhere in a video and propose a profile",
    "preview": "sample videos, one a line of input, until it is clear how well their plates read",
    "eval": "score the worker on a folder of labelled frames",
}
