"""Commands that add a language."""

import sys
from pathlib import Path

from idas.cli import recipes
from idas.cli.common import Commands, Options, command, show, show_table
from lexicon.folders import folders


def list_(options: Options) -> None:
    """List the languages, and where each is kept."""
    show_table([(code, str(folder)) for code, folder in folders().items()])


def template(options: Options) -> None:
    """Print the English prompt file, to translate."""
    from idas.languages.prompt_file import template as english

    sys.stdout.write(english())


def add(options: Options) -> None:
    """Add a language. Its voice is cut from the speaker who says most in the corpora."""
    from idas.languages.dictionary import read_dictionary
    from idas.languages.folder import add_language
    from idas.languages.prompt_file import read_prompt_file
    from idas.languages.voice import record_voice
    from idas.recognition.training.check import summarise
    from idas.recognition.training.material import Material
    from idas.recognition.training.net import require_torch

    require_torch("learning to read new names")
    prompts = read_prompt_file(options.prompts)
    dictionary = read_dictionary(options.dictionary, options.encoding)
    recipe = recipes.recipe_for(options, language=options.code)
    folder = add_language(options.code, options.name or options.code, dictionary, prompts)
    with recipes.workers_for(options):
        summarise(material := Material(recipe))
        record_voice(material)
    show(f"{len(dictionary.readings):,} words and {len(dictionary.phones)} phones are in {folder}")
    show(f"Next: idas train CORPUS --language {options.code} --out DIR")


def register(commands: Commands) -> None:
    about = "Add a language, or list them."
    languages = commands.add_parser("language", help=about, description=about)
    actions = languages.add_subparsers(title="actions", metavar="ACTION", required=True)
    command(actions, "list", list_)
    command(actions, "template", template)
    parser = command(actions, "add", add, "encoding", quiet_log=False)
    parser.add_argument("code", type=str.lower, help="such as it or fr")
    recipes.add_corpora(parser)
    parser.add_argument("--name", help="such as Italian")
    for name, text in (
        ("dictionary", "a word a line, then its phones"),
        ("prompts", "the template, translated"),
    ):
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="FILE", help=text)
