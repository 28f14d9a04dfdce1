import { Box, type BoxProps, Transform } from 'ink';
import { createElement, type ReactElement, type ReactNode } from 'react';

/** All that is on the screen, as lines that already fit. */
export interface Frame {
  width: number;
  height: number;
  heading: string;
  /** The selection's position, if the list is longer than the screen. */
  place?: string;
  list: string[];
  /** `from` is the column at which the details begin if they are beside the list, and otherwise the row. */
  detail?: { lines: string[]; isBeside: boolean; from: number };
  footer: string[];
}

function box(props: BoxProps, ...children: ReactNode[]): ReactElement {
  return createElement(Box, props, ...children);
}

/** Ink caches every text that it measures, and never frees it. These lines already fit, so Ink gets blanks to measure. */
function text(...lines: string[]): ReactElement {
  return createElement(Transform, { transform: (_blank, at) => lines[at] ?? '' }, lines.map(() => ' ').join('\n'));
}

function ruled(side: 'top' | 'left'): BoxProps {
  return {
    borderStyle: 'single',
    borderTop: side === 'top',
    borderLeft: side === 'left',
    borderBottom: false,
    borderRight: false,
  };
}

export function view({ width, height, heading, place = '', list, detail, footer }: Frame): ReactElement {
  const isBeside = detail?.isBeside ?? false;
  return box(
    { flexDirection: 'column', width, height, overflowY: 'hidden' },
    box({ justifyContent: 'space-between', flexShrink: 0 }, text(heading), box({ width: place.length }, place && text(place))),
    box(
      { flexDirection: isBeside ? 'row' : 'column', flexGrow: 1, overflowY: 'hidden' },
      box({ flexShrink: 0, ...(detail && { [isBeside ? 'width' : 'height']: detail.from }) }, text(...list)),
      detail && box({ flexGrow: 1, paddingLeft: isBeside ? 1 : 0, ...ruled(isBeside ? 'left' : 'top') }, text(...detail.lines)),
    ),
    box({ flexShrink: 0, ...ruled('top') }, text(...footer)),
  );
}
