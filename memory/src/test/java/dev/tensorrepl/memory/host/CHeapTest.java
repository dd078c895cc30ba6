package dev.tensorrepl.memory.host;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CHeapTest {
    @Test
    void theTotalsOfMallocInfoAreRead() {
        String info = """
    <malloc version="1">
    <heap nr="0">
    <total type="fast" count="1" size="5"/><total type="rest" count="2" size="7"/><system type="current" size="100"/>
    </heap>
    <total type="fast" count="3" size="10"/><total type="rest" count="4" size="20"/><total type="mmap" count="1" size="4096"/>
    <system type="current" size="1000"/><system type="max" size="2000"/>
    </malloc>
    """;
        assertThat(CHeap.parse(info)).contains(new CHeap.Usage(970, 4096, 30));
    }

    @Test
    void eachFreeBlockSharesAPageWithItsNeighbours() {
        String info = """
                <sizes>
                  <size from="33" to="48" total="480" count="10"/>
                  <size from="20481" to="24576" total="63000" count="3"/>
                  <unsorted from="9000" to="9000" total="9000" count="1"/>
                </sizes>
                <total type="rest" count="15" size="200000"/>
                """;
        assertThat(CHeap.freeSpace(info, 4096)).isEqualTo(new CHeap.FreeSpace(72_480, 480 + 4 * 4096));
    }

    @Test
    void anotherCLibraryGivesNoFigure() {
        assertThat(CHeap.parse("Error: malloc_info(3) not available.")).isEmpty();
    }
}
