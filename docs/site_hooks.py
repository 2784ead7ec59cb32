"""MkDocs hooks: the README is the site's first page, and each file that a page links to becomes a page."""

import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
OUT_OF_DOCS = re.compile(r"\]\(\.\./([^)#]+)(#[^)]*)?\)")


def _readme() -> str:
    """With its links as they would be from docs/."""
    text = re.sub(r"\]\((?!https?:|#)", "](../", (ROOT / "README.md").read_text(encoding="utf-8"))
    return text.replace("](../docs/", "](")


def _page_of(path: str) -> str:
    return "index.md" if path == "README.md" else f"files/{path.strip('/').lstrip('.')}.md"


def _listing(path: str) -> str:
    target = ROOT / path
    if target.is_dir():
        text = "\n".join(sorted(each.name for each in target.iterdir() if not each.name.startswith("__")))
    else:
        text = target.read_text(encoding="utf-8")
    return f"# `{path}`\n\n````{target.suffix.lstrip('.')}\n{text}\n````\n"


def on_files(files, config):
    files.append(File.generated(config, "index.md", content=_readme()))
    linked = {
        path for page in files.documentation_pages() for path, _ in OUT_OF_DOCS.findall(page.content_string)
    }
    for path in sorted(linked - {"README.md"}):
        page = File.generated(
            config, _page_of(path), content=_listing(path), inclusion=InclusionLevel.NOT_IN_NAV
        )
        files.append(page)
    return files


def on_page_markdown(markdown, **_):
    return OUT_OF_DOCS.sub(lambda link: f"]({_page_of(link[1])}{link[2] or ''})", markdown)
