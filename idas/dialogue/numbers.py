"""Telephone numbers under one country's rules: how to read them, and whether to dial them."""

import re
from dataclasses import dataclass

import phonenumbers
from phonenumbers import (
    PhoneMetadata,
    PhoneNumber,
    PhoneNumberFormat,
    PhoneNumberType,
    ShortNumberCost,
)

from idas.settings import Transfers

_EXTENSION = re.compile(r"(?i)\s*(?:ext\.?|extension|x)\s*(\d+)$")

_GENERAL_EMERGENCY = "911", "999", "000", "112"  # The first that a country has is its best known.


@dataclass(frozen=True)
class Numbering:
    country: str

    @property
    def emergency(self) -> str:
        for number in _GENERAL_EMERGENCY:
            if phonenumbers.is_emergency_number(number, self.country):
                return number
        metadata = PhoneMetadata.short_metadata_for_region(self.country)
        return (metadata and metadata.emergency and metadata.emergency.example_number) or "112"

    def _parsed(self, number: str) -> PhoneNumber | None:
        try:
            return phonenumbers.parse(number, self.country)
        except phonenumbers.NumberParseException:
            return None

    def _is_abroad(self, number: PhoneNumber) -> bool:
        """Several countries share the code 1, and some of them are dear to call."""
        region = phonenumbers.region_code_for_number(number)
        own = phonenumbers.country_code_for_region(self.country)
        return number.country_code != own or region not in (None, self.country)

    def groups(self, number: str) -> tuple[list[str], str]:
        """The groups of digits, the first being "+" for a number abroad, and the extension."""
        main, extension = [*_EXTENSION.split(number), ""][:2]
        parsed = self._parsed(main)
        if (
            parsed
            and phonenumbers.is_possible_number_with_reason(parsed)
            == phonenumbers.ValidationResult.IS_POSSIBLE
        ):
            style = (
                PhoneNumberFormat.INTERNATIONAL
                if self._is_abroad(parsed)
                else PhoneNumberFormat.NATIONAL
            )
            formatted = phonenumbers.format_number(parsed, style)
            # A stored number is never read with digits that it lacks, or without some that it has.
            if "+" in main or re.sub(r"\D", "", formatted) == re.sub(r"\D", "", main):
                main = formatted
        return re.findall(r"\+|\d{1,4}(?!\d)|\d{3}(?!\d(?!\d))|\d{2}", main), extension

    def dialled(self, number: str, rules: Transfers) -> str | None:
        """The digits to dial, or None if the rules forbid it."""
        main = _EXTENSION.split(number)[0]
        digits = re.sub(r"[\s().\-/]", "", main)
        if not re.fullmatch(r"\+?[0-9]{1,20}", digits):
            return None
        if (parsed := self._parsed(digits)) is None:
            return digits if len(digits) == 1 else None
        if phonenumbers.is_emergency_number(digits, self.country):
            return None
        abroad = self._is_abroad(parsed)
        premium = phonenumbers.number_type(parsed) == PhoneNumberType.PREMIUM_RATE or (
            phonenumbers.expected_cost_for_region(parsed, self.country)
            == ShortNumberCost.PREMIUM_RATE
        )
        # Anything longer than a national number may hide a prefix for an outside line and abroad.
        too_long = (
            phonenumbers.is_possible_number_with_reason(parsed)
            == phonenumbers.ValidationResult.TOO_LONG
        )
        if (premium and not rules.premium) or ((abroad or too_long) and not rules.international):
            return None
        return digits
