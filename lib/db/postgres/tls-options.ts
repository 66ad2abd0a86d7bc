import { X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  checkServerIdentity,
  type ConnectionOptions,
  createSecureContext,
  type PeerCertificate,
} from 'node:tls';
import type { PostgresSettings } from './settings';
import { badUrl } from './split-url';

const DEFAULT_FILES = {
  sslrootcert: 'root.crt',
  sslcrl: 'root.crl',
  sslcert: 'postgresql.crt',
  sslkey: 'postgresql.key',
};

/** libpq passes over a named file that is missing, so that a typing error turns a check off. This refuses it. */
function readFile(settings: PostgresSettings, keyword: keyof typeof DEFAULT_FILES): Buffer | undefined {
  const named = settings[keyword];
  const path = named ?? join(homedir(), '.postgresql', DEFAULT_FILES[keyword]);
  if (!named && !existsSync(path)) return undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw badUrl(`cannot read ${keyword}: ${(error as Error).message}`);
  }
}

/** Unlike Node, libpq also finds an IP address among a certificate's names. */
function checkName(host: string, certificate: PeerCertificate): Error | undefined {
  const mismatch = checkServerIdentity(host, certificate);
  if (!mismatch || !isIP(host)) return mismatch;
  const subject = certificate.subjectaltname?.includes('IP Address:') ? 'never' : 'always';
  const isNamed = new X509Certificate(certificate.raw).checkHost(host, { subject, wildcards: false });
  return isNamed ? undefined : mismatch;
}

function readClientCertificate(settings: PostgresSettings) {
  const cert = readFile(settings, 'sslcert');
  if (!cert) return undefined;
  const key = readFile(settings, 'sslkey');
  if (!key) throw badUrl('the client certificate needs its key: set sslkey');
  return { cert, key, passphrase: settings.sslpassword };
}

/** The files are read for each connection, so a renewed certificate needs no restart. */
export function tlsOptions(settings: PostgresSettings, host: string): ConnectionOptions {
  const { sslmode, sslrootcert } = settings;
  const ca = sslrootcert === 'system' ? undefined : readFile(settings, 'sslrootcert');
  if (sslmode === 'verify-ca' && !ca) throw badUrl('sslmode=verify-ca needs the authority in sslrootcert');
  // As in libpq, a root certificate turns the check of the chain on in every mode.
  const checksChain = ca !== undefined || sslmode === 'verify-full';
  const files = {
    ca,
    crl: checksChain ? readFile(settings, 'sslcrl') : undefined,
    ...readClientCertificate(settings),
  };
  try {
    return {
      secureContext: createSecureContext({
        ...files,
        minVersion: settings.ssl_min_protocol_version,
        maxVersion: settings.ssl_max_protocol_version,
      }),
      rejectUnauthorized: checksChain,
      checkServerIdentity: (_, certificate) =>
        sslmode === 'verify-full' ? checkName(host, certificate) : undefined,
      servername: settings.sslsni === '1' && !isIP(host) ? host : undefined,
    };
  } catch (error) {
    throw badUrl(`cannot use sslcert, sslkey, sslpassword or sslcrl: ${(error as Error).message}`);
  }
}
