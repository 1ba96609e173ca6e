"""What hiding a player would take and leave, to be shown before it is done."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.base.names import checked_name, lowered
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions
from bazaarghost_dagster.stores.lake.players import Spelling, near_names, spellings


@dataclass(frozen=True)
class HidePlan:
    name: str
    is_exact: bool
    spellings: list[Spelling] | None  # None if the lake is too damaged to say
    near: list[str] = field(default_factory=list)

    @property
    def fights(self) -> int | None:
        return None if self.spellings is None else sum(len(each.vod_ids) for each in self.spellings if each.is_taken)

    def sentences(self) -> list[str]:
        if self.fights is None:
            return ["The lake is damaged, so the fights cannot be counted."]
        said = [f"No fight has been found under the name {self.name}."]
        if self.fights:
            said = [f"Hiding {self.name} takes {counted(self.fights, 'fight')}: {self._listed(taken=True)}."]
        if left := self._listed(taken=False):
            said.append(f"Look-alikes that stay, as they were read for sure or corrected: {left}.")
        if self.near:
            said.append(f"Near names: {', '.join(self.near)}.")
        if not self.is_exact:
            said.append("An earlier hide of this name takes every look-alike. To narrow it, undo it and hide again.")
        return said

    def outcome(self) -> str:
        if self.fights == 0:
            return f"Nothing has left search. Any later fight of {self.name} will be kept out."
        so_far = f" ({counted(self.fights, 'matchup')} so far)" if self.fights else ""
        return f"{self.name} is hidden{so_far}."

    def _listed(self, *, taken: bool) -> str:
        return ", ".join(f"{s.name} ({len(s.vod_ids):,})" for s in self.spellings or () if s.is_taken == taken)


def plan_hide(stores: Stores, text: str) -> HidePlan:
    name = checked_name(text)
    is_exact = decisions.hidden_players(stores.control).get(lowered(name), True)
    with suppress(LakeDamaged, OSError):
        return HidePlan(name, is_exact, spellings(stores, lowered(name), is_exact=is_exact))
    return HidePlan(name, is_exact, None)


def with_near_names(stores: Stores, plan: HidePlan) -> HidePlan:
    """Where no fight has the name itself, it may be mistyped."""
    if plan.spellings is not None and not any(lowered(each.name) == lowered(plan.name) for each in plan.spellings):
        with suppress(LakeDamaged, OSError):
            return replace(plan, near=near_names(stores, lowered(plan.name)))
    return plan
