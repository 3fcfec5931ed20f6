"""Judges URLs and pages by what sites in general are like.

| Question | Modules |
|---|---|
| Does the user want this URL? | `scope`, `selection` |
| Does this link act, or only show another view? | `actions`, `signs`, `logout` |
| Would this branch never end? | `traps` with `variants`, `yields`, and `volatile` for both |
| Is this a login page? | `login_address`, `login_form`, `closed_pages` |
| Is this something else than what was asked for? | `challenge`, `wrong_types` |
| Is a link to this URL broken? | `link_verdicts` |

What holds for only one program is an `application.Application`, in the package `applications`.
"""
