import { IoOpcode, LogId, ReservationType, Status } from "@nvmeof/nvme";
import { isIo, losesEvents, onLog, turnsStatus } from "../broken-target.js";

const { reservationAcquire, reservationRegister, reservationRelease, reservationReport } = IoOpcode;
const hasAction = (x, opcode, action) => isIo(x, opcode) && (x.sent.cdw10 & 7) === action;
const ignores = (opcode, action) => ({
  onCommand: (x) => hasAction(x, opcode, action) && x.answer(),
});
const reports = (change) => ({ onReply: (x) => isIo(x, reservationReport) && change(x.data) });
const hidesConflicts = (opcode) => ({
  onReply: (x) => isIo(x, opcode) && (x.completion.status = 0),
});

export const breakages = {
  "reservations.report-form": turnsStatus(Status.hostIdentifierInconsistent, Status.success),
  "reservations.register": [
    ignores(reservationRegister, 2),
    hidesConflicts(reservationRegister),
    reports((report) => report.fill(0, 64 + 16, 64 + 32)),
  ],
  "reservations.wrong-key": [reservationAcquire, reservationRelease, reservationRegister].map(
    hidesConflicts,
  ),
  "reservations.one-holder": [
    hidesConflicts(reservationAcquire),
    hidesConflicts(reservationRelease),
    reports((report) => (report[128 + 2] = 1)),
  ],
  "reservations.access": [
    hidesConflicts(IoOpcode.read),
    hidesConflicts(IoOpcode.write),
    {
      // Registrants Only is taken for the type that lets no registrant in.
      onCommand(x) {
        const isTyped = isIo(x, reservationAcquire) || isIo(x, reservationRelease);
        if (isTyped && x.sent.cdw10 >> 8 === ReservationType.writeExclusiveRegistrantsOnly)
          x.command.cdw10 = ReservationType.writeExclusive << 8;
      },
    },
  ],
  "reservations.outlasts-controller": {
    onCommand({ world }) {
      const { reservation } = world.subsystem.namespaces.get(1);
      const [holder] = reservation.registrants;
      if (holder && !world.exchanges[0].queue.isOpen) reservation.unregister(holder, () => {});
    },
  },
  "reservations.preempt": [ignores(reservationAcquire, 1), hidesConflicts(IoOpcode.write)],
  "reservations.clear": ignores(reservationRelease, 1),
  "reservations.generation": reports((report) => report.fill(0, 0, 4)),
  "reservations.notification": [
    losesEvents,
    onLog(LogId.reservationNotification, (x) => x.data.fill(0)),
  ],
};
