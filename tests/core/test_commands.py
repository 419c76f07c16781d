import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.command_parser import UnreadableCommand, decide, parse_command
from mobile_vla.core.commands import Command
from mobile_vla.core.motion import STOP


@pytest.mark.parametrize(
    ("text", "metres"),
    [
        ("The next action is move forward 75 cm.", 0.75),
        ("move forward for 2 meters", 2),
        ("Go straight ahead 1,5m!", 1.5),
        ("advance .5 metres", 0.5),
        ("walk half a metre", 0.5),
        ("drive one and a half meters forward", 1.5),
        ("forward twenty-five centimetres", 0.25),
        ("step forward 3 feet", 0.9144),
        ("forward 10 in", 0.254),
        ("FORWARD 250 MM", 0.25),
    ],
)
def test_distances_in_usual_words(text, metres):
    command = parse_command(text)
    assert (command.kind, command.amount) == ("forward", pytest.approx(metres))


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ("The next action is turn left 15 degree.", 15),
        ("The next action is turn right 90 degrees.", -90),
        ("rotate 45° to your right", -45),
        ("turn counter-clockwise by 1 rad", 57.29578),
        ("turn 30 deg clockwise", -30),
        ("make a quarter turn to the left", 90),
        ("turn right one hundred and thirty-five degrees", -135),
        ("turn around", 180),
        ("make a 90-degree turn to the right", -90),
    ],
)
def test_turns_in_usual_words(text, degrees):
    command = parse_command(text)
    assert (command.kind, math.degrees(command.amount)) == ("turn", pytest.approx(degrees))


@pytest.mark.parametrize("text", ["stop", "Halt!", "Stop right here.", "I have arrived, so I should stop here."])
def test_a_sentence_with_stop_arrives(text):
    assert decide(text).done and decide(text).twist == STOP


@pytest.mark.parametrize(
    "text",
    [
        *("", "hello", "forward", "turn left", "turn 30 degrees", "50 cm", "forward 50", "turn left 90"),
        *("make a turn to the left", "forward.5 m", "forward ,5 m", "forward 2² cm", "walk two meters and stop"),
        *("keep going until the stop sign", "too early to stop", "unable to find it, stopping"),
        *("do not move forward 50 cm", "don't stop", "move back 50 cm", "move left 50 cm", "forward 30 degrees"),
        *("forward -50 cm", "forward 1/2 m", "forward 1,000 mm", "forward 1e3 mm", "forward 2-3 m", "forward 1.2.3 m"),
        *("forward 0 cm", "forward 11 m", "turn left 361 degrees", "turn left right 30 degrees", "forward 50 cm?"),
        *("forward 50 cm, then stop", "forward 50 cm and turn left 15 degrees", "forward two three meters"),
        *("forward 2 seconds", "turn around to the right", "forward a meter and a half", "forward 50 cm" + " " * 200),
    ],
)
def test_text_that_cannot_be_read_stops_the_robot(text):
    with pytest.raises(UnreadableCommand):
        parse_command(text)
    decision = decide(text)
    assert (decision.twist, decision.gave_up, decision.done) == (STOP, True, False)


@given(
    st.integers(1, 1000).map(lambda cm: Command("forward", cm / 100))
    | st.integers(-360, 360).filter(bool).map(lambda degrees: Command("turn", math.radians(degrees)))
    | st.just(Command("stop"))
)
def test_what_is_written_reads_back(command):
    for text in (str(command), command.as_navila()):
        assert (parse_command(text).kind, parse_command(text).amount) == (command.kind, pytest.approx(command.amount))


@given(
    st.text() | st.lists(st.sampled_from(["forward", "turn", "left", "9", ".", "-", "m", "°", "a", " "])).map("".join)
)
def test_any_text_gives_a_decision_within_the_limits(text):
    decision = decide(text)
    assert 0 <= decision.twist.linear_x * decision.duration <= 10 + 1e-6 and decision.duration > 0
    assert abs(decision.twist.angular_z) * decision.duration <= math.tau + 1e-6


def test_a_caller_that_knows_no_commands_gets_a_twist_and_a_duration():
    assert (decide("forward 2 m").twist, decide("forward 2 m").duration) == ((0.5, 0, 0), 4)
    assert decide("turn right 30°").twist == (0, 0, -math.pi / 6)
    assert decide("turn right 30°").duration == pytest.approx(1)
