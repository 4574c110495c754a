"""How long, how often and where things are measured."""

from dataclasses import dataclass

PATHS = ("memif", "tap", "sockets")

# Large frames stand in for the segmentation offload that these virtual devices lack.
MTU = {"memif": 9000, "tap": 60000}

KAFKA_AGREEMENT = 0.15
KAFKA_AGREEING_ROUNDS = 3


@dataclass(frozen=True)
class Method:
    broker_core: int
    generator_core: int
    quick: bool = False
    rounds: int = 3
    round_seconds: float = 10
    lead_in_seconds: float = 3  # of load before each round, not measured
    # Kafka's first rounds can agree with each other while the compiler is still at work.
    fewest_kafka_warm_rounds: int = 6
    most_kafka_warm_rounds: int = 30
    data_scale: float = 1

    def scaled(self, size: int) -> int:
        return int(size * self.data_scale)


def full(broker_core: int, generator_core: int) -> Method:
    return Method(broker_core, generator_core)


def quick(broker_core: int, generator_core: int) -> Method:
    """Shows that everything runs. Kafka is cold, so its ratios flatter Millrace."""
    return Method(
        broker_core,
        generator_core,
        quick=True,
        rounds=1,
        round_seconds=2,
        lead_in_seconds=0.5,
        fewest_kafka_warm_rounds=1,
        most_kafka_warm_rounds=1,
        data_scale=1 / 32,
    )


def rounds_agree(rates: list[float]) -> bool:
    last = rates[-KAFKA_AGREEING_ROUNDS:]
    return len(last) == KAFKA_AGREEING_ROUNDS and max(last) <= min(last) * (1 + KAFKA_AGREEMENT)
