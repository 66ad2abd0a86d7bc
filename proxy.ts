import { NextResponse } from 'next/server';

/** Next silently cuts a body at 10 MB if its request passes through here, so the API must stay out. */
export const config = { matcher: '/((?!api/).*)' };

/** The guard is lib/server/console/pages.ts. */
export const proxy = (request: Request) => globalThis.seawall.guardPage(request, NextResponse.next);
