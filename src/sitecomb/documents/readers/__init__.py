"""Has a reader for each format in `formats.Format`, and the code that several of them share.

A reader is a generator. It takes an `InputFile`, and yields what it finds in reading order:

- a `Part` for each page, slide or other stretch of the file's own content;
- `Properties`, if the file states its title, author or date;
- a `Gap` for what it could not read;
- a `Member` for each file inside, after all of its own parts.

The reader of a format that lies in a zip or a compound file is also given that container, opened.
A reader may raise any error: what it has yielded is kept, and the error becomes a gap.

Unless `InputFile.with_layout` is set, only the words are wanted. A reader may then give `Lines`
where finding the paragraphs, lists and tables would cost time.
"""
