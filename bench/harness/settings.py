"""What the command line chose."""

from dataclasses import dataclass

from bench.harness.records import family


@dataclass(frozen=True)
class Settings:
    rounds: int
    only: tuple[str, ...] = ()  # contenders or families of them; none means all
    without: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()  # further forms of Lockstep, each as its options

    def selects(self, contender: str) -> bool:
        names = {contender, family(contender)}
        return names.isdisjoint(self.without) and not (self.only and names.isdisjoint(self.only))
