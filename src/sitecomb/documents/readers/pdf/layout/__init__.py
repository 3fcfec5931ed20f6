"""Finds a PDF's headings, paragraphs, lists, tables and code, and the order to read them in.

`words`, `drawings` and `outline` ask PDFium what is on a page. `grids` takes out the ruled tables,
`columns` puts the rest in order, `tables` finds the tables without rules, and `paragraphs` joins
the lines that are left. `page` runs those steps. `headings` and `lists` need the whole document,
which `document` has.

The steps only arrange PDFium's words, which are those that a search reads. A page that comes out
with fewer letters or a word in two, or whose positions cannot be trusted, is made from its lines
alone, by `plain`.

liteparse and pdf-inspector do this job too, but both lose words, and mix up the rows of invoices
and the columns of papers. `benchmarks/pdf.py` scores them beside this.

Lengths are in points, or in ems where a constant is multiplied by a font's size. y grows downward.
"""
