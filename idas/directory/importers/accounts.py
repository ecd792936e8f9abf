"""Tells people from the other entries of an LDAP or Active Directory export."""

import re

_DISABLED = 0x2  # ACCOUNTDISABLE, in userAccountControl.
_RESOURCES = {"16", "32", "8589934592", "17179869184"}  # msExchRecipientTypeDetails.


def why_not_a_person(account_control: str, classes: str, recipient_type: str) -> str:
    """Blank for a person."""
    if recipient_type in _RESOURCES or re.search("room|equipment", recipient_type, re.IGNORECASE):
        return "a room or equipment"
    if account_control.isdecimal() and int(account_control) & _DISABLED:
        return "a disabled account"
    kinds = classes.lower()
    if kinds and ("computer" in kinds or not re.search("person|user|contact", kinds)):
        return f"not a person ({classes.split()[-1]})"
    return ""
