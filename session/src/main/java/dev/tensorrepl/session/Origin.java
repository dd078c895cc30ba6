package dev.tensorrepl.session;

/**
 * The cell behind a snippet.
 *
 * @param shift how many characters the snippet's source has before the cell's
 */
record Origin(int number, Cell cell, int shift) {
    Origin shifted(int more) {
        return new Origin(number, cell, shift + more);
    }

    /** The offset in the cell that is nearest to one in the snippet. */
    int offset(long inSnippet) {
        return Math.clamp(inSnippet - shift, 0, cell.source().length());
    }

    Location locate(long inSnippet) {
        return new Location(number, cell, 1 + CellSplitter.newlines(cell.source(), offset(inSnippet)));
    }

    Location start() {
        return locate(0);
    }
}
