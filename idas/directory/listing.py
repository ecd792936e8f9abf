"""What a listing holds, and the items by which it is found."""

from dataclasses import dataclass, fields

SEVERAL = "; "  # Between the numbers or aliases in one column.


@dataclass(frozen=True)
class Listing:
    """A listing as the public may see it. `private_phone` is blank unless there is consent."""

    city: str = ""
    surname: str = ""
    second_surname: str = ""
    first_name: str = ""
    title: str = ""
    gender: str = ""
    company: str = ""
    street: str = ""
    phone: str = ""
    fax: str = ""
    email: str = ""
    room: str = ""
    department: str = ""
    private_phone: str = ""
    private_consent: bool = False
    unlisted: bool = False
    aliases: str = ""

    @property
    def name(self) -> str:
        person = " ".join(filter(None, (self.first_name, self.surname, self.second_surname)))
        return person or ", ".join(filter(None, (self.company, self.department)))

    @property
    def numbers(self) -> list[str]:
        """The public ones first."""
        return [
            n for column in (self.phone, self.private_phone) for n in column.split(SEVERAL) if n
        ]


COLUMNS = tuple(field.name for field in fields(Listing))
FLAGS = ("private_consent", "unlisted")
# Each item that a caller can give, and the list of names that it comes from. A department or role
# with no company or person is found as a company.
ITEMS = {
    "city": "city",
    "surname": "surname",
    "second_surname": "surname",
    "first_name": "first_name",
    "company": "company",
}
KINDS = tuple(dict.fromkeys(ITEMS.values()))


class DirectoryError(ValueError):
    """A database that cannot be used, or a request that cannot be carried out on it."""


class DatabaseError(DirectoryError):
    """The database is at fault, and not the request."""
