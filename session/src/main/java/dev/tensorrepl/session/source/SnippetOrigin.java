package dev.tensorrepl.session.source;

/**
 * The cell behind a snippet.
 *
 * @param shift how many characters the snippet's source has before the cell's
 */
public record SnippetOrigin(int number, Cell cell, int shift) {
    public SnippetOrigin shifted(int more) {
        return new SnippetOrigin(number, cell, shift + more);
    }

    /** The offset in the cell that is nearest to one in the snippet. */
    public int offset(long inSnippet) {
        return Math.clamp(inSnippet - shift, 0, cell.source().length());
    }

    public Location locate(long inSnippet) {
        return new Location(number, cell, 1 + CellSplitter.newlines(cell.source(), offset(inSnippet)));
    }

    public Location start() {
        return locate(0);
    }
}
