package hal

// StandInSymbol is exported by every library that only stands in for a vendor's
// driver. A driver that finds it lists its devices as emulated.
const StandInSymbol = "ingot_standin"
