"""Sentences, and piper's takes of them. A take is kept on disk, since it is slow to make."""

import hashlib
from pathlib import Path

import soundfile

from tests.support.systems import piper

SR = 22050
FOLDER = Path.home() / ".cache" / "pytest-kudio-benchmarks" / "voices"
VOICES = ("ljspeech", "john")  # The first is a woman's, and the second a man's.
# In each sentence, [a|b] is a word that a fault replaces by another, and [a|] one that a fault skips.
SENTENCES = {
    "tune": [
        "The ferry leaves at [seven|eleven] tonight.",
        "Put the [blue|] folder on the top shelf.",
        "Nobody noticed the [kettle|cattle] boiling.",
        "A cold wind came [down|] from the hills.",
        "She paid and forgot [her|his] umbrella.",
        "Do [not|] turn left when you reach the bakery.",
        "My neighbour keeps [bees|peas] in his garden.",
        "The meeting was moved [to|] Thursday.",
        "Fresh snow covered [fifteen|fifty] roofs, and the school stayed shut.",
        "Your parcel should [never|] arrive after noon.",
        "He painted the [old|cold] fence bright green.",
        "Is there [a|] pharmacy near the station?",
        "The children built a [raft|roof] from barrels.",
        "Press the round button, wait a moment, and [then|] start again.",
        "We watched the swallows [until|after] dusk.",
        "This bridge is closed to [heavy|] trucks.",
        "Add [two|ten] eggs and a pinch of salt.",
        "The library opens at half [past|] nine.",
        "Thunder rolled across the [valley|alley].",
        "Would [you|] like a window seat?",
    ],
    "tune-2": [
        "Do [not|] take these tablets on an empty stomach.",
        "The next train departs in [sixteen|sixty] minutes.",
        "Please leave your [wet|] boots outside the door.",
        "A small [boat|goat] drifted slowly towards the pier.",
        "After dinner, we walked [back|] along the canal.",
        "Your balance is [forty|fourteen] dollars.",
        "The doctor will see you in [a|] moment.",
        "Keep to the [left|right] at the second junction.",
        "Heavy rain is expected over [the|] northern coast.",
        "My sister [sold|sent] her piano last winter.",
        "If the light turns red, switch [off|] the engine at once.",
        "Could you send [me|him] the report by Friday?",
        "The museum is [usually|] closed on public holidays.",
        "Two [horses|houses] stood quietly under the oak tree.",
        "Remember to water the plants [before|] you leave.",
        "Our flight was delayed by [three|five] hours.",
        "He opened the letter, read it [twice|], and smiled.",
        "The password must contain at least one [number|letter].",
        "Warm bread tastes best with butter [and|] honey.",
        "Thank you for [calling|coming], and have a pleasant evening.",
    ],
    "report": [
        "The parcel will [not|] arrive before the weekend.",
        "Turn [left|right] when you reach the old bridge.",
        "Our shop closes at [nine|five] on most evenings.",
        "She put the [green|brown] folder on the top shelf.",
        "You should [never|] leave the engine running.",
        "There are [fifteen|fifty] people waiting outside.",
        "He walked [slowly|] across the empty field.",
        "The meeting was moved to [Monday|Friday] afternoon.",
        "Please bring a [warm|] coat and some water.",
        "My [brother|mother] works at the city hospital.",
        "The river is [very|] high after the storm.",
        "Press the [first|third] button to hear the menu.",
        "We have [already|] paid for the tickets.",
        "The train to the [north|south] leaves from platform two.",
        "They found [no|] damage to the roof.",
        "Add [four|two] spoons of sugar to the bowl.",
        "The children are playing in the [back|] garden.",
        "Your balance is [above|below] the agreed limit.",
        "I would like a [small|] cup of coffee.",
        "Remember to [open|close] the window at night.",
    ],
    "tune-3": [
        "You should [not|] open the gate after dark.",
        "The concert starts in [thirteen|thirty] minutes.",
        "Bring a [warm|] jacket for the journey home.",
        "A grey [cat|bat] was sleeping on the wall.",
        "When the bell rings, walk [slowly|] to the exit.",
        "Your table is booked for [eight|six] people.",
        "We found [the|] keys under the kitchen chair.",
        "Turn the handle [up|down] to lock the window.",
        "Strong winds will reach the islands [by|] morning.",
        "My brother [bought|brought] a new bicycle yesterday.",
        "Please enter your [account|] number now.",
        "Can you call [her|them] before the weekend?",
        "This medicine may [sometimes|] cause a headache.",
        "The farmer sold his [sheep|ship] at the market.",
        "Let the soup cool, [then|] add the cream.",
        "The package weighs about [nine|four] pounds.",
        "She finished her tea [and|] left the room.",
        "All lanes are [open|closed] on the northern road.",
        "There is [no|] parking behind the hotel.",
        "If you need help, press the [green|red] button.",
    ],
}


def spoken(sentence, faulty=False):
    before, _, rest = sentence.partition("[")
    choice, _, after = rest.partition("]")
    return " ".join((before + choice.split("|")[faulty] + after).split()).replace(" ,", ",")


def take(voice, text, number):
    """The file of one take. Takes of other numbers differ, as piper's runs do."""
    path = FOLDER / f"{hashlib.sha256(repr((voice, text, number, 1.0)).encode()).hexdigest()[:20]}.wav"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        soundfile.write(unfinished := path.with_suffix(".part"), 0.5 * piper(text, SR, voice), SR, format="WAV")
        unfinished.replace(path)
    return path
