import type { ConnectedHost } from "@nvmeof/host-runtime";
import type * as inspection from "@nvmeof/host-runtime/inspection";
import { promised } from "@nvmeof/live";
import type { Task } from "@nvmeof/wire";

/**
 * A controller's pages, each read afresh, with the names of nvme-cli's verbs and the keys of its
 * JSON. A field of 64 bits or more is a bigint.
 */
export interface Pages {
  idCtrl(): Promise<inspection.ControllerPage>;
  idNs(nsid: number, options?: inspection.IdNsOptions): Promise<inspection.NamespacePage>;
  listNs(options?: inspection.ListNsOptions): Promise<inspection.NamespaceListPage>;
  nsDescs(nsid: number): Promise<inspection.DescriptorsPage>;
  /** Of all namespaces, unless one is given. */
  smartLog(nsid?: number): Promise<inspection.HealthPage>;
  /** At most 64 entries, unless told. */
  errorLog(entries?: number): Promise<inspection.ErrorPage>;
  anaLog(options?: inspection.AnaLogOptions): Promise<inspection.AnaPage>;
  /** Of the NVM Command Set, unless another is given. */
  effectsLog(csi?: number): Promise<inspection.EffectsPage>;
  resvReport(
    nsid: number,
    options?: inspection.ResvReportOptions,
  ): Promise<inspection.ReservationPage>;
  getFeature(
    featureId: number,
    options?: inspection.FeatureOptions,
  ): Promise<inspection.FeaturePage>;
  /** The bytes of any log. */
  getLog(request: inspection.LogRequest): Promise<Uint8Array>;
}

type Reading<T> = (readers: typeof inspection) => Task<T>;

export function pagesOf(host: ConnectedHost): Pages {
  const read = async <T>(reading: Reading<T>): Promise<T> =>
    promised(reading(await import("@nvmeof/host-runtime/inspection")));
  const dataOf = async <T>(reading: Reading<inspection.Page<T>>): Promise<T> =>
    (await read(reading)).data;
  return {
    idCtrl: () => dataOf(({ idCtrl }) => idCtrl(host)),
    idNs: (nsid, options) => dataOf(({ idNs }) => idNs(host, nsid, options)),
    listNs: (options) => dataOf(({ listNs }) => listNs(host, options)),
    nsDescs: (nsid) => dataOf(({ nsDescs }) => nsDescs(host, nsid)),
    smartLog: (nsid) => dataOf(({ smartLog }) => smartLog(host, nsid)),
    errorLog: (entries) => dataOf(({ errorLog }) => errorLog(host, entries)),
    anaLog: (options) => dataOf(({ anaLog }) => anaLog(host, options)),
    effectsLog: (csi) => dataOf(({ effectsLog }) => effectsLog(host, csi)),
    resvReport: (nsid, options) => dataOf(({ resvReport }) => resvReport(host, nsid, options)),
    getFeature: (id, options) => read(({ getFeature }) => getFeature(host, id, options)),
    getLog: (request) => read(({ getLog }) => getLog(host, request)),
  };
}
