"""The parts of bench/scoreboard.py."""
