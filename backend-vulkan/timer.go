package vulkan

import (
	"errors"
	"time"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
)

var _ hal.Timer = (*queue)(nil)

// firstQuery returns the first of a batch's two timestamps in the queue's pool.
func firstQuery(batch uint64) uintptr { return uintptr(2 * (batch % hal.MaxInFlight)) }

func (a *adapter) timestampBits() uint32 { return a.families[a.queueFamily()].TimestampValidBits }

func (q *queue) TimeBatch() (err error) {
	d := q.device
	if d.adapter.timestampBits() == 0 {
		return errors.ErrUnsupported
	}
	if q.timestamps == 0 {
		q.timestamps, err = create[vk.QueryPool](d, "vkCreateQueryPool", d.vk.CreateQueryPool, &vk.QueryPoolCreateInfo{
			SType:      vk.STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
			QueryType:  vk.QUERY_TYPE_TIMESTAMP,
			QueryCount: 2 * hal.MaxInFlight,
		})
	}
	if err == nil {
		err = q.next(copyWrites, false)
	}
	if err != nil {
		return err
	}
	d.vk.CmdResetQueryPool.CallPinned(uintptr(q.commands), uintptr(q.timestamps), firstQuery(q.submitted+1), 2)
	q.stamp(0)
	q.timed = true
	return d.instance.validator.err()
}

// stamp writes one of the open batch's timestamps, once all that is before it has
// finished. At the top of the pipe, a start would include the tail of the previous batch.
func (q *queue) stamp(which uintptr) {
	q.device.vk.CmdWriteTimestamp.CallPinned(uintptr(q.commands), vk.PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, uintptr(q.timestamps), firstQuery(q.submitted+1)+which)
}

func (q *queue) BatchTimes(batch uint64) (start, end time.Duration, err error) {
	d := q.device
	var ticks [2]uint64
	returned := d.vk.GetQueryPoolResults.Call(uintptr(d.handle), uintptr(q.timestamps), firstQuery(batch), 2,
		unsafe.Sizeof(ticks), uintptr(unsafe.Pointer(&ticks)), unsafe.Sizeof(ticks[0]), vk.QUERY_RESULT_64_BIT)
	if err := d.check("vkGetQueryPoolResults", returned); err != nil {
		return 0, 0, err
	}
	if vk.Result(returned) != vk.SUCCESS {
		return 0, 0, errors.New("vkGetQueryPoolResults: the timestamps of a finished batch are not ready")
	}
	if q.firstTick == 0 {
		q.firstTick = ticks[0] // Counting from it keeps the ticks exact as floats.
	}
	between := func(from, to uint64) time.Duration {
		wrapped := (to - from) & (1<<d.adapter.timestampBits() - 1)
		return time.Duration(float64(wrapped) * float64(d.adapter.properties.Limits.TimestampPeriod))
	}
	start = between(q.firstTick, ticks[0])
	return start, start + between(ticks[0], ticks[1]), nil
}
