"""The lint and the test stages. Each gives a list of outcomes, which ./dev counts."""
